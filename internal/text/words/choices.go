package words

// How a fault breaks a connection.
const (
	Refused = "refused"
	Reset   = "reset"
)

// The values of a call's verb, a delete's propagation, a check's level, a pod rule's outcome,
// a fault's connection and settle.judge, for the loader and the schema alike.
var (
	Verbs        = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
	Propagations = []string{"Background", "Foreground", "Orphan"}
	Levels       = []string{"violation", "warning"}
	PodOutcomes  = []string{"ready", "neverReady", "fail", "succeed", "imagePullBackOff"}
	Connections  = []string{Refused, Reset}
	Judgings     = []string{"every", "last"}
)
