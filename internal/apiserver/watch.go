package apiserver

// Watcher is the server's side of a watch.
type Watcher struct{}
