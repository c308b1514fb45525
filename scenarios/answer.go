package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Answer is a fixed reply of some pods, or of an outside host. It has one of HTTP, Exec and Log.
// In Host, HTTP and Exec, "*" stands for any text.
type Answer struct {
	// Selector, a label selector, and Namespace choose the pods. With neither, and no Host, all pods answer.
	Selector  string `json:"selector,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Host is the name or address of something outside the cluster.
	Host string `json:"host,omitempty"`

	// HTTP is a path, or a method and a path, such as "GET /health". Port narrows it to one port.
	HTTP string `json:"http,omitempty"`
	Port int    `json:"port,omitempty"`
	// Status is 200 if left out.
	Status int    `json:"status,omitempty"`
	Body   string `json:"body,omitempty"`

	// Exec is a command and its arguments, with spaces between them.
	Exec     string `json:"exec,omitempty"`
	Stdout   string `json:"stdout,omitempty"`
	Stderr   string `json:"stderr,omitempty"`
	ExitCode int    `json:"exitCode,omitempty"`

	// Log is what a container has logged.
	Log string `json:"log,omitempty"`
	// Container narrows Exec or Log to one container.
	Container string `json:"container,omitempty"`

	At Position `json:"-"`
}

var (
	httpPattern = regexp.MustCompile(`^([A-Z]+ )?[/*][^\s?]*$`)
	hostPattern = regexp.MustCompile(`^([-\w.*]+|[[:xdigit:]]*:[[:xdigit:]:]*:[[:xdigit:]]*)$`)
)

func (a Answer) validate() error {
	var kinds []string
	for _, kind := range [][2]string{{"http", a.HTTP}, {"exec", a.Exec}, {"log", a.Log}} {
		if kind[1] != "" {
			kinds = append(kinds, kind[0])
		}
	}
	switch {
	case len(kinds) == 0:
		return errors.New(`an answer needs one of http, exec and log, such as http: "GET /health"`)
	case len(kinds) > 1:
		return fmt.Errorf("this answer has %s; write one answer for each", strings.Join(kinds, " and "))
	case a.Host != "" && (a.Selector != "" || a.Namespace != ""):
		return errors.New("an answer comes from a host or from pods, so it cannot have host with selector or namespace")
	case a.Host != "" && a.HTTP == "":
		return fmt.Errorf("a host answers only http; choose pods with selector for %s", kinds[0])
	case a.Host != "" && !hostPattern.MatchString(a.Host):
		return fmt.Errorf("host %q must be just a name or an address; put a port in port, and a path in http", a.Host)
	case a.HTTP == "" && (a.Port != 0 || a.Status != 0 || a.Body != ""):
		return errors.New("port, status and body go with http")
	case a.Exec == "" && (a.Stdout != "" || a.Stderr != "" || a.ExitCode != 0):
		return errors.New("stdout, stderr and exitCode go with exec")
	case a.HTTP != "" && a.Container != "":
		return errors.New("container goes with exec or log; narrow http with port")
	case a.HTTP != "" && !httpPattern.MatchString(a.HTTP):
		return fmt.Errorf(`http %q must be a path with no query, after a method in capitals if any, such as "GET /v1/*"`, a.HTTP)
	}
	return cmp.Or(
		checkRange("port", a.Port, 0, 65535), checkRange("status", cmp.Or(a.Status, 200), 200, 599),
		checkRange("exitCode", a.ExitCode, 0, 255), checkSelector(a.Selector),
	)
}

func checkRange(key string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s must be from %d to %d, not %d", key, least, most, value)
	}
	return nil
}
