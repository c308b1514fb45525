package kinds

// Leases is the resource of leader election.
const Leases = "leases.coordination.k8s.io"

// IsEvents reports whether a resource is either of the two views of Events.
func IsEvents(resource string) bool {
	return resource == "events" || resource == "events.events.k8s.io"
}

// Incidental reports whether a resource only records what happens, and is written all the time in a healthy cluster.
func Incidental(resource string) bool { return IsEvents(resource) || resource == Leases }
