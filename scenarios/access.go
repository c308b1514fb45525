package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Authorization sets what clusters differ in.
type Authorization struct {
	// OwnerReferences makes it take delete to change an object's owners, and update on an owner's
	// finalizers to block its deletion, as on OpenShift.
	OwnerReferences bool `json:"ownerReferences,omitempty"`
	// StoreDefaultRoles puts the default roles and bindings among the objects, for a controller that reads them.
	// They apply either way.
	StoreDefaultRoles bool `json:"storeDefaultRoles,omitempty"`
}

func (c Controller) validateAccess() error {
	if c.ServiceAccount != "" {
		namespace, name, qualified := strings.Cut(c.ServiceAccount, "/")
		if !qualified {
			namespace, name = "default", namespace
		}
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("serviceAccount takes NAMESPACE/NAME, such as web-system/manager, not %q", c.ServiceAccount)
		}
	}
	if slices.Contains(c.Roles, "") {
		return fmt.Errorf("roles of %s has an empty name", c.Name)
	}
	return nil
}
