package memconn

import (
	"io"
	"net"
	"runtime"
	"testing"
	"time"
)

func TestALiftedDeadlineEndsNoRead(t *testing.T) {
	// On one processor the later of two timers that are due runs first, which is the order that does harm.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	conn := Dial(func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	defer conn.Close()
	data := []byte("x")
	for i := range 20 {
		lifted := make(chan error)
		_ = conn.SetReadDeadline(time.Unix(1, 0))
		time.AfterFunc(0, func() { lifted <- conn.SetReadDeadline(time.Time{}) })
		<-lifted
		time.Sleep(time.Millisecond)
		_, _ = conn.Write(data)
		if _, err := conn.Read(data); err != nil {
			t.Fatalf("read %d: %v", i, err)
		}
	}
	_ = conn.SetReadDeadline(time.Now())
	if _, err := conn.Read(data); err == nil {
		t.Error("a deadline that stands was ignored")
	}
}
