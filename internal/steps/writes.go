package steps

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
)

func namespaceFor(kind *kinds.Kind, namespace string) string {
	if !kind.Namespaced {
		return ""
	}
	return cmp.Or(namespace, metav1.NamespaceDefault)
}

// requestFor addresses an object that is named as kubectl names it.
func (p *Player) requestFor(verb apiserver.Verb, object, namespace string) (*apiserver.Request, error) {
	resource, name, _ := strings.Cut(object, "/")
	kind, err := match.Served(p.cluster.Kinds(), resource)
	if err != nil {
		return nil, err
	}
	return &apiserver.Request{Verb: verb, Kind: kind, Namespace: namespaceFor(kind, namespace), Name: name}, nil
}

// perturbed reports whether the schedule may have changed what a step finds.
func (p *Player) perturbed() bool {
	return len(p.scenario.Schedule) > 0 || p.scenario.Seed != 0 && !p.scenario.Generated
}

const missingHint = "; check the namespace or, if a controller makes it, put settle or wait before this step"

func (p *Player) write(from replay.Step, req *apiserver.Request) error {
	req.UserAgent = "kubectl"
	if p.perturbed() {
		p.cluster.SettleUnless(func() bool {
			_, up := p.cluster.Webhooks()
			return up && p.canWrite(req)
		})
	}
	response := p.cluster.Write(from, req)
	hooked, _ := p.cluster.Webhooks()
	switch {
	case response.Err == nil:
		return nil
	case !p.scenario.Generated && req.Verb == apiserver.Create && apierrors.IsInvalid(response.Err) && !hooked:
		return response.Err // No schedule makes a manifest valid.
	case response.Code == http.StatusNotFound && req.Verb != apiserver.Create:
		return p.refused(from, fmt.Errorf("%w%s", response.Err, missingHint))
	}
	return p.refused(from, response.Err)
}

// refused blames the scenario for a step that could not be done, unless chance wrote it or upset it.
func (p *Player) refused(from replay.Step, err error) error {
	switch {
	case p.perturbed():
		p.cluster.Stop(replay.Finding{Outcome: replay.Inconclusive, Name: "step-refused", Message: fmt.Sprintf(
			"under this schedule step %d, %s, was refused: %v. If seed 0 with no schedule refuses it too, the step is wrong",
			from.Number, from.Text, err)})
	case !p.scenario.Generated:
		return err
	}
	return nil
}

func (p *Player) canWrite(req *apiserver.Request) bool {
	return req.Verb == apiserver.Create || p.cluster.Get(req.Kind.Resource, req.Namespace, req.Name) != nil
}
