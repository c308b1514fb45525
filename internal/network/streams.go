package network

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"k8s.io/streaming/pkg/httpstream/wsstream"
)

// session is the streams of one exec. Those that the caller did not ask for lead nowhere.
type session struct {
	stdin                  io.Reader
	stdout, stderr, status io.Writer
	close                  func()
}

func newSession() *session {
	return &session{
		stdin: strings.NewReader(""), stdout: io.Discard, stderr: io.Discard, status: io.Discard, close: func() {},
	}
}

// finish sends a command's output and its outcome. Errors are left to the caller, which sees its streams break.
func (s *session) finish(stdout, stderr []byte, failure *Failure) {
	defer s.close()
	go discard(s.stdin)
	status := metav1.Status{Status: metav1.StatusSuccess}
	if failure != nil {
		status = failure.ErrStatus
	}
	if len(stdout) > 0 {
		_, _ = s.stdout.Write(stdout)
	}
	if len(stderr) > 0 {
		_, _ = s.stderr.Write(stderr)
	}
	_ = json.NewEncoder(s.status).Encode(&status)
}

// discard keeps a stream that nobody reads from holding up the others.
func discard(r io.Reader) { _, _ = io.Copy(io.Discard, r) }

func exitDetails(code int) *metav1.StatusDetails {
	cause := metav1.StatusCause{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(code)}
	return &metav1.StatusDetails{Causes: []metav1.StatusCause{cause}}
}

// upgrade takes over the connection. It returns a session, if only one that leads nowhere, once it has replied.
func upgrade(w http.ResponseWriter, r *http.Request, options *corev1.PodExecOptions) (*session, *Failure) {
	if _, can := w.(http.Hijacker); !can || !httpstream.IsUpgradeRequest(r) {
		return nil, badRequest("Upgrade request required")
	}
	s := newSession()
	open := s.openSPDY
	if wsstream.IsWebSocketRequest(r) {
		open = s.openWebSocket
	}
	if !open(w, r, options) {
		return s, badRequest("the streams of the exec could not be opened")
	}
	return s, nil
}

func (s *session) openWebSocket(w http.ResponseWriter, r *http.Request, options *corev1.PodExecOptions) bool {
	config := wsstream.ChannelProtocolConfig{Binary: true, Channels: []wsstream.ChannelType{
		remotecommand.StreamStdIn: wsstream.ReadChannel, remotecommand.StreamStdOut: wsstream.WriteChannel,
		remotecommand.StreamStdErr: wsstream.WriteChannel, remotecommand.StreamErr: wsstream.WriteChannel,
		remotecommand.StreamResize: wsstream.IgnoreChannel,
	}}
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{
		remotecommand.StreamProtocolV5Name: config, remotecommand.StreamProtocolV4Name: config,
	})
	_, channels, err := conn.Open(w, r)
	if err != nil {
		return false
	}
	s.status, s.close = channels[remotecommand.StreamErr], func() { _ = conn.Close() }
	if options.Stdin {
		s.stdin = channels[remotecommand.StreamStdIn]
	}
	if options.Stdout {
		s.stdout = channels[remotecommand.StreamStdOut]
	}
	if options.Stderr {
		s.stderr = channels[remotecommand.StreamStdErr]
	}
	return true
}

func (s *session) openSPDY(w http.ResponseWriter, r *http.Request, options *corev1.PodExecOptions) bool {
	if _, err := httpstream.Handshake(r, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
		return false
	}
	wanted := map[string]bool{
		corev1.StreamTypeError: true, corev1.StreamTypeStdin: options.Stdin, corev1.StreamTypeStdout: options.Stdout,
		corev1.StreamTypeStderr: options.Stderr && !options.TTY, corev1.StreamTypeResize: options.TTY,
	}
	arrivals := make(chan httpstream.Stream, len(wanted))
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			arrivals <- stream
		}()
		return nil
	})
	if conn == nil {
		return false
	}
	var streams []httpstream.Stream
	s.close = func() {
		for _, stream := range streams {
			_ = stream.Close()
		}
		// Closing the connection resets its streams, so the caller is given time to read them first.
		select {
		case <-conn.CloseChan():
		case <-time.After(time.Second):
		}
		_ = conn.Close()
	}
	// As in a cluster, a caller that opens fewer streams than its URL promised waits in vain.
	timeout := time.NewTimer(remotecommand.DefaultStreamCreationTimeout)
	defer timeout.Stop()
	for _, isWanted := range wanted { // This only counts them, so the order does not matter.
		if !isWanted {
			continue
		}
		select {
		case stream := <-arrivals:
			streams = append(streams, stream)
			s.adopt(stream)
		case <-conn.CloseChan():
			return false
		case <-timeout.C:
			return false
		}
	}
	return true
}

func (s *session) adopt(stream httpstream.Stream) {
	switch stream.Headers().Get(corev1.StreamType) {
	case corev1.StreamTypeError:
		s.status = stream
	case corev1.StreamTypeStdin:
		s.stdin = stream
	case corev1.StreamTypeStdout:
		s.stdout = stream
	case corev1.StreamTypeStderr:
		s.stderr = stream
	default:
		go discard(stream)
	}
}
