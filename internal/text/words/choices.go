package words

// The values of a call's verb, a delete's propagation, a pod rule's outcome and a check's level,
// for the loader and the schema alike.
var (
	Verbs        = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
	Propagations = []string{"Background", "Foreground", "Orphan"}
	Levels       = []string{"violation", "warning"}
	PodOutcomes  = []string{"ready", "neverReady", "fail", "succeed", "imagePullBackOff"}
)

// Judgings are the values of settle.judge.
var Judgings = []string{"every", "last"}
