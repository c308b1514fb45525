// Package scenarios is a scenario as data: a cluster, the controllers that run in it, and a
// history of steps and faults. A [Scenario] is loaded from YAML or JSON, built in Go, or generated.
//
// Loading is strict. An unknown key, a duplicate key or a value that could mean two things is an
// error with the file, the line and the likely fix:
//
//	failover.yaml:14: unknown step "crsh"; try "crash"
//
// This package checks form alone. Whether a controller, an invariant or a kind exists, and whether
// an object is valid, is judged when the scenario runs.
package scenarios
