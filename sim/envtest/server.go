package envtest

import (
	"net/http/httptest"

	"github.com/reconsim/reconsim/internal/suite"
)

// StartServer starts a server so that it does not stop virtual time, with TLS if its TLS field is set:
//
//	server := envtest.StartServer(httptest.NewUnstartedServer(handler)) // was httptest.NewServer(handler)
//
// On virtual time a reply is sent whole once the handler has returned, and the handler must not sleep.
func StartServer(server *httptest.Server) *httptest.Server {
	start := server.Start
	if server.TLS != nil {
		start = server.StartTLS
	}
	if s := suite.Current(); s != nil {
		s.StartServer(server.Config, start)
	} else {
		start()
	}
	return server
}
