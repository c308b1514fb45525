// Package memconn has connections that never leave the process, and so never stop a virtual clock.
package memconn

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc/test/bufconn"
)

// buffer lets both sides write before either reads, as TLS and pipelined protocols do.
const buffer = 32 << 10

// Dial returns one end of a new connection, and has a new goroutine serve the other.
func Dial(serve func(net.Conn)) net.Conn {
	listener := bufconn.Listen(buffer)
	go func() {
		conn, _ := listener.Accept() // Neither this nor the dial fails while the listener is open.
		serve(&steady{Conn: conn})
	}()
	conn, _ := listener.Dial()
	return &steady{Conn: conn}
}

// steady mends a race in bufconn: the timer of a read deadline that has been lifted may still time out every
// later read. An HTTP server sets and lifts such a deadline whenever it hands a connection over.
type steady struct {
	net.Conn
	mu       sync.Mutex
	deadline time.Time
}

func (c *steady) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *steady) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = t
	return c.Conn.SetReadDeadline(t)
}

// Read goes round once for each stale timer.
func (c *steady) Read(data []byte) (int, error) {
	for {
		n, err := c.Conn.Read(data)
		if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() || !c.rearm() {
			return n, err
		}
	}
}

// rearm sets the deadline again, unless it has passed.
func (c *steady) rearm() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return (c.deadline.IsZero() || time.Now().Before(c.deadline)) && c.Conn.SetReadDeadline(c.deadline) == nil
}

// ServeHTTP answers one request on a connection. With no keep-alive, each request has a goroutine
// that descends from its sender's, which tells whose call it is.
func ServeHTTP(conn net.Conn, handler http.Handler) {
	server := &http.Server{Handler: handler, Protocols: &http.Protocols{}, ErrorLog: log.New(io.Discard, "", 0)}
	server.Protocols.SetHTTP1(true)
	server.SetKeepAlivesEnabled(false)
	_ = server.Serve(&single{conn, conn.LocalAddr()}) // It returns once it has handed the connection on.
}

// single is a listener with one connection.
type single struct {
	conn net.Conn
	addr net.Addr
}

func (l *single) Accept() (net.Conn, error) {
	conn := l.conn
	if l.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *single) Close() error   { return nil }
func (l *single) Addr() net.Addr { return l.addr }
