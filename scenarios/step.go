package scenarios

// Step is one step of a history. Exactly one of its fields, apart from At, is set.
type Step struct {
	// Apply creates or updates each manifest, as kubectl apply does.
	Apply  []Manifest `json:"apply,omitempty" role:"history"`
	Patch  *Patch     `json:"patch,omitempty" role:"history"`
	Delete *Delete    `json:"delete,omitempty" role:"history"`
	Wait   *Duration  `json:"wait,omitempty" role:"history"`
	// Settle is written as the bare word.
	Settle bool    `json:"settle,omitempty" role:"history"`
	Expect *Expect `json:"expect,omitempty" role:"history"`

	Fail        *Fail        `json:"fail,omitempty" role:"fault"`
	LoseReply   *LoseReply   `json:"loseReply,omitempty" role:"fault"`
	Delay       *Delay       `json:"delay,omitempty" role:"fault"`
	Crash       *Crash       `json:"crash,omitempty" role:"fault"`
	Lag         *Lag         `json:"lag,omitempty" role:"fault"`
	ExpireWatch *ExpireWatch `json:"expireWatch,omitempty" role:"fault"`
	Outage      *Outage      `json:"outage,omitempty" role:"fault"`
	Reorder     *Reorder     `json:"reorder,omitempty" role:"fault"`
	StopKubelet *StopKubelet `json:"stopKubelet,omitempty" role:"mishap"`
	Interleave  *Interleave  `json:"interleave,omitempty" role:"mishap"`

	At Position `json:"-"`
}

// Patch changes an object with a merge patch or a JSON patch.
type Patch struct {
	Object      string   `json:"object"`
	Namespace   string   `json:"namespace,omitempty"`
	Subresource string   `json:"subresource,omitempty"`
	Merge       Fields   `json:"merge,omitempty"`
	JSON        []Fields `json:"json,omitempty"`
}

// Delete deletes an object, or those that a selector picks. With no options it is written as the object's name.
type Delete struct {
	Object string `json:"object,omitempty"`
	// Objects is a resource, of which the first Count by name that match Selector are deleted, or all if Count is 0.
	Objects  string `json:"objects,omitempty"`
	Selector string `json:"selector,omitempty"`
	Count    int    `json:"count,omitempty"`

	Namespace   string    `json:"namespace,omitempty"`
	GracePeriod *Duration `json:"gracePeriod,omitempty"`
	// Propagation is Background, Foreground or Orphan.
	Propagation string `json:"propagation,omitempty"`
	// Wait holds the next step back until Object has gone, as kubectl does, or until the cluster has settled.
	Wait bool `json:"wait,omitempty"`
}

// Expect asserts something about the stored objects, now or within some time.
type Expect struct {
	// Name lets [Scenario.KnownFailure] tell this expectation from the others.
	Name string `json:"name,omitempty"`

	Object    string `json:"object,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Match is a subset of the object. List items match in any order, and null means absent.
	Match  Fields `json:"match,omitempty"`
	Absent bool   `json:"absent,omitempty"`
	// Objects is a resource, of which Count objects must match Selector and Match.
	Objects  string   `json:"objects,omitempty"`
	Selector string   `json:"selector,omitempty"`
	Count    *int     `json:"count,omitempty"`
	CEL      string   `json:"cel,omitempty"`
	Within   Duration `json:"within,omitempty"`
}
