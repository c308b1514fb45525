package host

import (
	"sync"
	_ "unsafe" // for go:linkname

	"k8s.io/apimachinery/pkg/util/sets"
	_ "sigs.k8s.io/controller-runtime/pkg/controller" // It holds the variables below.
)

// controller-runtime keeps the names of a process's controllers for ever, and has no way to clear them.
// A manager's option switches its check off, but controller.NewUnmanaged has no manager.

//go:linkname usedNames sigs.k8s.io/controller-runtime/pkg/controller.usedNames
var usedNames sets.Set[string]

//go:linkname usedNamesLock sigs.k8s.io/controller-runtime/pkg/controller.nameLock
var usedNamesLock sync.Mutex

// forgetControllerNames gives a program that starts the empty set that a new process would have.
func forgetControllerNames() {
	usedNamesLock.Lock()
	defer usedNamesLock.Unlock()
	usedNames = nil
}

// SetupSignalHandler closes this channel, so as to panic if it is called twice.
//
//go:linkname onlyOneSignalHandler sigs.k8s.io/controller-runtime/pkg/manager/signals.onlyOneSignalHandler
var onlyOneSignalHandler chan struct{}

func forgetSignalHandler() { onlyOneSignalHandler = make(chan struct{}) }
