package replay

// Missing is what a controller's roles lacked for a call to be allowed.
type Missing struct {
	// Namespace is where the rules are needed. It is empty for the cluster scope.
	Namespace string `json:"namespace,omitempty"`
	Rules     []Rule `json:"rules"`
}

// Rule is one rule of a Role or a ClusterRole.
type Rule struct {
	Verbs           []string `json:"verbs"`
	APIGroups       []string `json:"apiGroups,omitempty"`
	Resources       []string `json:"resources,omitempty"`
	ResourceNames   []string `json:"resourceNames,omitempty"`
	NonResourceURLs []string `json:"nonResourceURLs,omitempty"`
}

// Permission is one verb on one resource, as a role grants it.
type Permission struct {
	// Role is "ClusterRole NAME" or "Role NAMESPACE/NAME".
	Role  string `json:"role"`
	Group string `json:"group,omitempty"`
	// Resource may have a subresource, as in pods/exec, or be a path.
	Resource string `json:"resource"`
	Verb     string `json:"verb"`
}
