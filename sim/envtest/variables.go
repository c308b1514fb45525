package envtest

import (
	"fmt"
	"os"
	"strings"
)

const serversVariable = "RECONSIM_ENVTEST"

// useBinaries reports whether the suite is to run on controller-runtime's envtest.
func useBinaries() (bool, error) {
	switch value := os.Getenv(serversVariable); value {
	case "", "simulated":
		return false, nil
	case "real":
		return true, nil
	default:
		return false, fmt.Errorf(`%s is %q; it can be "real" or "simulated"`, serversVariable, value)
	}
}

// useExistingCluster follows envtest: an environment's field decides, or else the variable.
func useExistingCluster(field *bool) bool {
	if field != nil {
		return *field
	}
	return strings.EqualFold(os.Getenv("USE_EXISTING_CLUSTER"), "true")
}
