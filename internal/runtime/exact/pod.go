package exact

import (
	"net"
	"os"
	"runtime"
	"unsafe"
)

// Pod stands in for the operating system of a hosted main. The patch, which cannot import
// this package, asks for the same methods. Patched libraries ask for more, in their own types.
type Pod interface {
	// Exit must not return.
	Exit(status int)
	// Panicked is told of a panic that nothing has recovered. Only its goroutine then ends.
	Panicked(value any)
	Hostname() string
	LookupEnv(key string) (string, bool)
	Setenv(key, value string)
	Unsetenv(key string)
	Environ() []string
	// Path returns where a file really is.
	Path(name string, writes bool) string
	// Output is given what goes to standard output or error, and reports whether that should be shown.
	Output(text []byte) (shown bool)
	Notify(c chan<- os.Signal, signals []os.Signal)
	StopNotifying(c chan<- os.Signal)
	Listen(network, address string) (net.Listener, error)
	// Refuse returns the error for something that a pod cannot do.
	Refuse(what string) error
	// Closing is told before a channel that a package's initialization made is closed, and can prevent that.
	Closing(channel Channel) (allowed bool)
}

// Channel is one that a package's initialization made.
type Channel struct{ pointer unsafe.Pointer }

// Reopen undoes its closing.
func (c Channel) Reopen() {
	any(new(runtime.Frames)).(interface{ ReconsimReopen(unsafe.Pointer) }).ReconsimReopen(c.pointer)
}

// HostPods installs, for good, a function that returns the calling goroutine's pod or nil.
func HostPods(find func() Pod) {
	if !Active() {
		return
	}
	any(new(os.ProcAttr)).(interface{ ReconsimPods(func() any) }).ReconsimPods(func() any { return find() })
	unrecovered := func(value any) bool {
		pod := find()
		if pod != nil {
			pod.Panicked(value)
		}
		return pod != nil
	}
	closing := func(channel unsafe.Pointer) bool {
		pod := find()
		return pod == nil || pod.Closing(Channel{channel})
	}
	any(new(runtime.Frames)).(interface {
		ReconsimWatch(func(any) bool, func(unsafe.Pointer) bool)
	}).ReconsimWatch(unrecovered, closing)
}
