package scenarios

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/reconsim/reconsim/internal/text/words"
)

// Outage makes the API server unreachable for a time: at once, or just before it sees a call.
// Watches end, and every connection is refused. Steps and stand-ins go on.
type Outage struct {
	// Controller is the only one that is cut off. If it is left out, all are.
	Controller string   `json:"controller,omitempty"`
	Before     *Call    `json:"before,omitempty"`
	For        Duration `json:"for"`
}

func (o *Outage) validate(s *Scenario) error {
	err := checkLength(o.For)
	if o.Controller != "" {
		err = cmp.Or(s.requireController(o.Controller), err)
	}
	switch {
	case o.Before == nil:
		return err
	case o.Before.Service != "":
		return errors.New("an outage is the API server's; for an outside service, use fail with connection: refused")
	}
	return cmp.Or(err, s.validateCall(*o.Before))
}

func (o *Outage) describe() string {
	return join("take the API server down", phrase("for", o.For), phrase("as seen by", o.Controller), phrase("before", o.Before))
}

// Reorder makes a manager's cached lists, of one resource or of all, come in another order on each call,
// as a real cache's do. It lasts until the run ends.
type Reorder struct {
	Controller string `json:"controller"`
	Resource   string `json:"resource,omitempty"`
}

func (r *Reorder) validate(s *Scenario) error { return s.requireController(r.Controller) }

func (r *Reorder) describe() string {
	return join("reorder the cached lists", phrase("of", r.Resource), "in", r.Controller)
}

func (f *Fail) validateAnswer() error {
	switch {
	case f.Connection == "" && f.Code == 0:
		return errors.New("fail needs a code, such as 500, or a connection that is refused or reset")
	case f.Connection == "":
		return checkCode(f.Code)
	case f.Code != 0 || f.RetryAfter != 0:
		return fmt.Errorf("a connection that is %s brings no answer, so leave out code and retryAfter", f.Connection)
	}
	return checkChoice("connection", f.Connection, words.Connections)
}

func (lose *LoseReply) validateAnswer() error {
	if lose.Connection == words.Refused {
		return errors.New("a refused connection stores nothing; use fail, or connection: reset")
	}
	return checkChoice("connection", lose.Connection, []string{words.Reset})
}
