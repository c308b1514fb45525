package scenarios

import "time"

// The versions of the scenario format differ only in their defaults: what would change the verdict of
// an older file is off there unless the file asks for it. Every key works in every version.
const (
	// FormatVersion is the first version, which a Version of 0 stands for.
	FormatVersion = 1
	// LatestFormatVersion is the one for a new scenario.
	LatestFormatVersion = 2
)

// Scenario is a cluster, the controllers that run in it, and a history.
// Files that it names are read in when it is loaded.
type Scenario struct {
	Version     int    `json:"version"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// Controllers are the registered controllers that start.
	Controllers []Controller `json:"controllers,omitempty"`
	// StandIns switches built-in controllers off by name. All are on otherwise.
	StandIns map[string]bool `json:"standIns,omitempty"`
	// Pods says how the kubelet treats some pods. The first rule that matches counts.
	Pods          []PodRule      `json:"pods,omitempty"`
	Authorization *Authorization `json:"authorization,omitempty"`
	// Answers says what pods and outside hosts reply. The first that matches counts.
	Answers []Answer `json:"answers,omitempty"`
	// Objects exist, status included, before any controller starts.
	Objects []Manifest `json:"objects,omitempty"`
	Steps   []Step     `json:"steps,omitempty"`
	// SameEndAs is another history of the same objects, whose end the check same-end compares with that of Steps.
	SameEndAs  []Step      `json:"sameEndAs,omitempty"`
	Invariants []Invariant `json:"invariants,omitempty"`
	Checks     []Check     `json:"checks,omitempty"`

	// Start is the virtual time at which the run begins.
	Start time.Time `json:"start,omitzero"`
	// Seed 0 is the plain schedule. Any other departs from it at random.
	Seed int64 `json:"seed,omitempty"`
	// Schedule lists departures from the plain run. With any, an expect waits
	// for the cluster to settle instead of for its deadline.
	Schedule []Departure `json:"schedule,omitempty"`
	Settle   Settle      `json:"settle,omitzero"`
	Limits   Limits      `json:"limits,omitzero"`
	Explore  Explore     `json:"explore,omitzero"`
	// ManagedFields makes every object show its managedFields. Otherwise an
	// object shows them from its first server-side apply on.
	ManagedFields bool `json:"managedFields,omitempty"`
	// Generated marks a scenario that a program made. A fault that never fires and an
	// invariant with nothing to judge are then counted, and not inconclusive.
	Generated bool `json:"generated,omitempty"`

	// KnownFailure names an invariant, a check or an expectation. The file passes only while exactly that one fails.
	KnownFailure string `json:"knownFailure,omitempty"`
	// Golden names a file, relative to this one, that holds a summary of the run's writes.
	Golden string `json:"golden,omitempty"`

	// Path is the file that the scenario was loaded from, if any.
	Path string `json:"-"`
}

// Position is a place in a file, such as "drain.yaml:14". It is empty for a value built in Go.
type Position string

// Duration is a length of virtual time, written as "30s".
type Duration time.Duration

// Fields is a JSON object. Integers are int64.
type Fields = map[string]any

// Manifest is one Kubernetes object. It is written as its Fields.
type Manifest struct {
	Fields Fields
	At     Position
}

// Controller starts a registered controller. With nothing but a name it is written as that name.
type Controller struct {
	Name   string `json:"name"`
	Config Fields `json:"config,omitempty"`
	// ServiceAccount, as NAMESPACE/NAME, has its calls authorized by the roles and bindings among the objects.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// Roles names Roles and ClusterRoles that it holds without a binding. With neither key, every call is allowed.
	Roles []string `json:"roles,omitempty"`
	// Deployment, as NAMESPACE/NAME, is one among the objects. A program's own main gets the arguments,
	// environment and mounted files of its container, which Container names if there are several.
	Deployment string `json:"deployment,omitempty"`
	Container  string `json:"container,omitempty"`
	// Args, Env and Files add to those. Files holds text by absolute path; a path that ends in a slash is a folder.
	Args  []string          `json:"args,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	Files map[string]string `json:"files,omitempty"`
	// WebhookService is the Service, as NAMESPACE/NAME, or the URL's host, through which its webhooks are called.
	WebhookService string   `json:"webhookService,omitempty"`
	At             Position `json:"-"`
}

// PodRule says how the pods that it selects behave once they are bound.
type PodRule struct {
	// Selector is a label selector. Image, if set, must be the image of one of the pod's containers.
	Selector  string `json:"selector,omitempty"`
	Image     string `json:"image,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// StartAfter and StopAfter replace the few seconds that starting and going take.
	StartAfter Duration `json:"startAfter,omitempty"`
	StopAfter  Duration `json:"stopAfter,omitempty"`
	// InitContainer makes Outcome and RunFor those of the init container of this name.
	InitContainer string `json:"initContainer,omitempty"`
	// Outcome is ready (the default), neverReady, fail, succeed or imagePullBackOff.
	Outcome string `json:"outcome,omitempty"`
	// RunFor is how long the containers run before they fail or succeed.
	RunFor Duration `json:"runFor,omitempty"`
}

// Invariant names a built-in or registered invariant, or defines one in CEL.
// With nothing but a name it is written as that name.
type Invariant struct {
	Name string `json:"name"`
	// With holds a built-in invariant's parameters.
	With Fields `json:"with,omitempty"`
	// Always, Never and Eventually are conditions. Eventually is judged once the cluster has settled.
	Always     string `json:"always,omitempty"`
	Never      string `json:"never,omitempty"`
	Eventually string `json:"eventually,omitempty"`
	// After, Then and Within say: each time After becomes true, Then holds within that time.
	After  string   `json:"after,omitempty"`
	Then   string   `json:"then,omitempty"`
	Within Duration `json:"within,omitempty"`
	// Calls counts the matching calls: over the run, or in any span of length Per.
	Calls   *Call    `json:"calls,omitempty"`
	AtMost  *int     `json:"atMost,omitempty"`
	AtLeast *int     `json:"atLeast,omitempty"`
	Per     Duration `json:"per,omitempty"`
	// AllowIdle lets the run pass although the invariant had nothing to judge.
	AllowIdle bool     `json:"allowIdle,omitempty"`
	At        Position `json:"-"`
}

// Check switches a check on or off, sets its level, or waives part of it. A bare name or a
// level switches it on; an entry with Waive leaves it as it is.
type Check struct {
	Name string `json:"name"`
	Off  bool   `json:"off,omitempty"`
	// Level is "violation" or "warning".
	Level string   `json:"level,omitempty"`
	Waive []Waiver `json:"waive,omitempty"`
	At    Position `json:"-"`
}

// Waiver accepts the failures of a check that match all of its parts.
type Waiver struct {
	Controller string `json:"controller,omitempty"`
	// Object is "kind/name", where the name may end in "*".
	Object    string `json:"object,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Field is a path such as "status.attempts". It covers all that is under it.
	Field string `json:"field,omitempty"`
	// Cause is one of the ways in which the check fails, as a report prints it.
	Cause string `json:"cause,omitempty"`
}

// Settle says when the cluster counts as settled.
type Settle struct {
	// Quiet is how long nothing may change. The default is 20 minutes.
	Quiet Duration `json:"quiet,omitempty"`
	// Within is how long things may go on changing. The default is 6 hours.
	Within Duration `json:"within,omitempty"`
	// Judge is "every" to judge the cluster at each settle step, or "last" to do so only after
	// the last step. The default is "last" in format 1, and "every" from format 2 on and in a search.
	Judge string `json:"judge,omitempty"`
	// Heartbeats are fields whose changes do not count.
	Heartbeats []Heartbeat `json:"heartbeats,omitempty"`
}

// Heartbeat is a field that changes for ever in a healthy cluster.
type Heartbeat struct {
	// Resource narrows it to one resource.
	Resource string `json:"resource,omitempty"`
	Field    string `json:"field"`
}

// Limits bound a run. Zero means the default.
type Limits struct {
	// Steps bounds the scheduler's decisions.
	Steps int `json:"steps,omitempty"`
	// Calls bounds the calls of hosted controllers, and CallsPerReconcile those of one reconcile.
	Calls             int      `json:"calls,omitempty"`
	CallsPerReconcile int      `json:"callsPerReconcile,omitempty"`
	Time              Duration `json:"time,omitempty"`
}

// Explore narrows or widens a search.
type Explore struct {
	// Only lists the kinds of departure to try, and Skip those to leave out.
	Only []string `json:"only,omitempty"`
	Skip []string `json:"skip,omitempty"`
	// Also adds kinds that are off by default.
	Also []string `json:"also,omitempty"`
	// Controllers and Resources narrow where departures are placed.
	Controllers []string `json:"controllers,omitempty"`
	Resources   []string `json:"resources,omitempty"`
	// Codes replaces the status codes that calls are refused with.
	Codes []int `json:"codes,omitempty"`
	// Durations replaces the lengths of lags, delays and downtimes.
	Durations []Duration `json:"durations,omitempty"`
	// MaxFaults is the most departures that one random run combines.
	MaxFaults int `json:"maxFaults,omitempty"`
	// Fields says how the fields of resources are varied.
	Fields []ExploreField `json:"fields,omitempty"`
}

// ExploreField keeps a search from varying a field of a resource, or gives it the values to try.
type ExploreField struct {
	// Path is such as "spec.size". It has no list indexes.
	Path   string `json:"path"`
	Pin    bool   `json:"pin,omitempty"`
	Values []any  `json:"values,omitempty"`
}
