package words

// The values of a call's verb, a delete's propagation and a pod rule's outcome, for the loader and the schema alike.
var (
	Verbs        = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
	Propagations = []string{"Background", "Foreground", "Orphan"}
	PodOutcomes  = []string{"ready", "neverReady", "fail", "succeed"}
)
