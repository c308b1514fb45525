package scenarios

// Call selects calls of hosted controllers. Empty parts match anything, but watches, Events,
// Leases and outside services match only if the verb, resource or service names them.
type Call struct {
	Controller string `json:"controller,omitempty"`
	// Reconciler is one controller inside a manager.
	Reconciler string `json:"reconciler,omitempty"`
	// Service is an outside service.
	Service  string `json:"service,omitempty"`
	Verb     string `json:"verb,omitempty"`
	Resource string `json:"resource,omitempty"`
	// Subresource "none" matches only calls on the object itself.
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	// Nth picks the first call to hit, counting matches from 1, from the step on.
	Nth int `json:"nth,omitempty"`
}

// Fail refuses calls, storing nothing.
type Fail struct {
	Call Call `json:"call"`
	Code int  `json:"code,omitempty"`
	// Connection is "refused" or "reset", for an error with no status in place of Code.
	Connection string `json:"connection,omitempty"`
	// RetryAfter adds that header, which makes client-go retry inside the call.
	RetryAfter Duration `json:"retryAfter,omitempty"`
	// Times counts requests, and is 1 if left out.
	Times int `json:"times,omitempty"`
}

// LoseReply stores a write and then answers 504.
type LoseReply struct {
	Call  Call `json:"call"`
	Times int  `json:"times,omitempty"`
	// Connection is "reset", for an error with no status in place of the 504.
	Connection string `json:"connection,omitempty"`
}

// Delay holds a call before the server sees it.
type Delay struct {
	Call Call     `json:"call"`
	For  Duration `json:"for"`
}

// Crash kills a controller and restarts it: at once, or when a call has been served but not answered.
type Crash struct {
	Controller string   `json:"controller"`
	After      *Call    `json:"after,omitempty"`
	DownFor    Duration `json:"downFor,omitempty"`
	// StaleList restarts it on an older state of the cluster.
	StaleList *StaleList `json:"staleList,omitempty"`
}

// Lag holds back a controller's watches of one resource, or of all.
type Lag struct {
	Controller string   `json:"controller"`
	Resource   string   `json:"resource,omitempty"`
	For        Duration `json:"for"`
}

// ExpireWatch ends a controller's watches of one resource, or of all, so that it lists again.
type ExpireWatch struct {
	Controller string `json:"controller"`
	Resource   string `json:"resource,omitempty"`
}

// StopKubelet stops a node for a time, or for good.
type StopKubelet struct {
	Node string   `json:"node"`
	For  Duration `json:"for,omitempty"`
}

// Interleave runs steps just before the server sees a call.
type Interleave struct {
	Before Call   `json:"before"`
	Steps  []Step `json:"steps"`
}

// Departure is one way in which a run differs from the plain one. Exactly one of its
// fields, apart from At, is set. Its counts begin when the run does.
type Departure struct {
	Hold       *Hold       `json:"hold,omitempty"`
	Fail       *Fail       `json:"fail,omitempty"`
	LoseReply  *LoseReply  `json:"loseReply,omitempty"`
	Crash      *Crash      `json:"crash,omitempty"`
	Interleave *Interleave `json:"interleave,omitempty"`
	Outage     *Outage     `json:"outage,omitempty"`
	Reorder    *Reorder    `json:"reorder,omitempty"`
	// Shuffle seeds what is left to chance: the order of cached lists, jitter,
	// generated names and, under the exact runtime, map order.
	Shuffle int64 `json:"shuffle,omitempty"`

	At Position `json:"-"`
}

// Hold makes one action wait, while everything else goes on.
// Exactly one of Call, Watch, Reconcile and StandIn is set.
type Hold struct {
	Call      *Call          `json:"call,omitempty"`
	Watch     *WatchEvent    `json:"watch,omitempty"`
	Reconcile *ReconcileTurn `json:"reconcile,omitempty"`
	StandIn   *StandInTurn   `json:"standIn,omitempty"`
	For       Duration       `json:"for"`
	// Every holds each matching action from the nth on. That is a slow cluster, not a
	// fault: it never ends, and it does not keep the cluster from counting as settled.
	Every bool `json:"every,omitempty"`
	// Relist ends a held watch by expiring it, so that the held events are never seen.
	Relist bool `json:"relist,omitempty"`
}

// WatchEvent selects the nth change to a resource that is sent to a controller.
// Later ones wait behind it.
type WatchEvent struct {
	Controller string `json:"controller"`
	Resource   string `json:"resource"`
	Nth        int    `json:"nth,omitempty"`
}

// ReconcileTurn selects the start of the nth matching reconcile.
type ReconcileTurn struct {
	Controller string `json:"controller"`
	Reconciler string `json:"reconciler,omitempty"`
	// Key is "namespace/name", or "name" for an object with no namespace.
	Key string `json:"key,omitempty"`
	Nth int    `json:"nth,omitempty"`
}

// StandInTurn selects the nth turn of a stand-in, whether or not it writes.
type StandInTurn struct {
	Name string `json:"name"`
	Nth  int    `json:"nth,omitempty"`
}
