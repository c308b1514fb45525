package lint

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconsim/reconsim/internal/kube/shape"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// The meanings of the fields that describe events. A call's may also be an outside service's own words.
const (
	controllerName shape.Meaning = "controller"
	actorName      shape.Meaning = "actor"
	reconcilerName shape.Meaning = "reconciler"
	serviceName    shape.Meaning = "service"
	storedResource shape.Meaning = "resource"
	kindName       shape.Meaning = "kind"
	eventType      shape.Meaning = "event type"
	statusCode     shape.Meaning = "code"
	statusReason   shape.Meaning = "reason"
	tally          shape.Meaning = "count"
	changeRecord   shape.Meaning = "change"
	callVerb       shape.Meaning = "call's verb"
	callResource   shape.Meaning = "call's resource"
	callPart       shape.Meaning = "call's subresource"
	callNamespace  shape.Meaning = "call's namespace"
	callName       shape.Meaning = "call's name"
)

func textFor(meaning shape.Meaning) shape.Shape {
	return shape.Shape{Type: shape.Text, Meaning: meaning}
}
func oneOf(values ...string) shape.Shape { return shape.Shape{Type: shape.Text, Enum: values} }

var (
	text     = shape.Shape{Type: shape.Text}
	number   = shape.Shape{Type: shape.Number}
	count    = shape.Shape{Type: shape.Number, Meaning: tally}
	truth    = shape.Shape{Type: shape.Bool}
	duration = shape.Shape{Type: shape.Duration}
	code     = shape.Shape{Type: shape.Number, Meaning: statusCode}

	callShape = shape.Record(map[string]shape.Shape{
		"controller": textFor(controllerName), "reconciler": textFor(reconcilerName), "service": textFor(serviceName),
		"verb": textFor(callVerb), "resource": textFor(callResource), "subresource": textFor(callPart),
		"namespace": textFor(callNamespace), "name": textFor(callName),
		"code": code, "reason": textFor(statusReason), "message": text, "fault": oneOf("fail", "loseReply"),
		"dryRun": truth, "changed": truth,
	})
	reconcileShape = shape.Record(map[string]shape.Shape{
		"controller": textFor(controllerName), "reconciler": textFor(reconcilerName), "key": text,
		"resource": textFor(callResource), "namespace": textFor(shape.Namespace), "name": textFor(shape.Name),
		"result":   oneOf("success", "error", "requeue", "requeue_after", "crashed"),
		"terminal": truth, "requeueAfter": duration, "duration": duration, "calls": shape.ListOf(callShape),
		"errors": shape.ListOf(shape.Record(map[string]shape.Shape{
			"type": text, "message": text, "code": code, "reason": textFor(statusReason),
		})),
		"causes": shape.ListOf(oneOf(string(replay.ByWatch), string(replay.ByList), string(replay.ByBackoff),
			string(replay.ByTimer), string(replay.BySource), string(replay.ByProbe))),
	})
	eventShape = shape.Record(map[string]shape.Shape{
		"type": textFor(eventType), "reason": text, "message": text, "count": number,
		"kind": textFor(kindName), "namespace": textFor(shape.Namespace), "name": textFor(shape.Name),
	})
	countsShape = shape.Record(map[string]shape.Shape{
		"total": count, "success": count, "error": count, "requeue": count, "requeue_after": count,
		"terminal": count, "panics": count,
	})
)

func changeShape(object shape.Shape) shape.Shape {
	change := shape.Record(map[string]shape.Shape{
		"type": oneOf("create", "update", "delete"), "actor": textFor(actorName), "resource": textFor(storedResource),
		"namespace": textFor(shape.Namespace), "name": textFor(shape.Name), "object": object, "before": object,
	})
	change.Meaning = changeRecord
	return change
}

var statusReasons = []string{
	"Unauthorized", "Forbidden", "NotFound", "AlreadyExists", "Conflict", "Gone", "Invalid", "ServerTimeout", "Timeout",
	"TooManyRequests", "BadRequest", "MethodNotAllowed", "NotAcceptable", "RequestEntityTooLarge", "UnsupportedMediaType",
	"InternalError", "Expired", "ServiceUnavailable",
}

var verbHints = map[string]string{
	"evict": `an eviction has the verb "create" and the subresource "eviction"`,
	"apply": `a server-side apply has the verb "patch"`,
}

// never returns the fix if a field can never hold a text, and otherwise "". It notes the doubts on its way.
func (c *conditionLinter) never(s shape.Shape, literal string) (fix string) {
	try := func(meant string) string {
		if meant == "" {
			return ""
		}
		return words.Suggest(literal, []string{meant})
	}
	switch {
	case literal == "":
	case s.Enum != nil && !slices.Contains(s.Enum, literal):
		return words.Suggest(literal, s.Enum)
	case c.aboutServices && strings.HasPrefix(string(s.Meaning), "call's"):
		c.serviceWord(s.Meaning, literal)
	case s.Meaning == callVerb:
		return c.verb(literal)
	case s.Meaning == callResource || s.Meaning == storedResource:
		return c.resource(literal, s.Meaning == storedResource)
	case s.Meaning == callPart && literal == "none":
		return "without one it is ''"
	case s.Meaning == callPart && !slices.Contains(subresources(nil), literal):
		return words.Suggest(literal, subresources(nil))
	case s.Meaning == shape.Namespace || s.Meaning == callNamespace:
		c.namespace(literal)
	case s.Meaning == shape.Name || s.Meaning == callName && strings.Contains(literal, "*"):
		c.objectName(nil, literal, "use startsWith")
	case s.Meaning == callName && strings.Contains(literal, "/"):
		c.inCalls("name", literal, false, nil, func(call *replay.Call) string { return call.Ref.Name })
	case s.Meaning == controllerName:
		c.controller(literal)
	case s.Meaning == actorName:
		return c.actor(literal)
	case s.Meaning == reconcilerName:
		c.reconciler("", literal)
	case s.Meaning == serviceName:
		c.service(literal)
	case s.Meaning == statusReason: // A webhook may give any reason, so only a slip is refused.
		return try(misspelt(literal, statusReasons))
	case s.Meaning == eventType && literal != "Normal" && literal != "Warning":
		return words.Suggest(literal, []string{"Normal", "Warning"})
	case s.Meaning == kindName:
		if kind := c.kind(literal); kind != nil && strings.ToLower(literal) == literal {
			return `try "` + kind.GVK.Kind + `"`
		}
	case s.Meaning == shape.Quantity:
		if amount, err := resource.ParseQuantity(literal); err != nil || amount.String() != literal {
			return "a quantity is stored in its shortest form; compare quantity(...) with quantity(...)"
		}
	}
	return ""
}

// serviceWord can only ask the run, since an outside service has its own verbs and resources.
func (c *conditionLinter) serviceWord(meaning shape.Meaning, literal string) {
	switch meaning {
	case callVerb:
		c.inCalls("verb", literal, true, words.Verbs, verbOf)
	case callResource:
		var meant []string
		if kind := c.kind(literal); kind != nil {
			meant = []string{kind.Resource}
		}
		c.inCalls("resource", literal, meant == nil, meant, resourceOf)
	}
}

func (c *conditionLinter) verb(literal string) (fix string) {
	const aside = "; for an outside service's own verb, also test call.service"
	switch meant := misspelt(literal, words.Verbs); {
	case slices.Contains(words.Verbs, literal):
	case verbHints[literal] != "":
		return verbHints[literal] + aside
	case meant != "" && len(literal) > 3 && !strings.EqualFold(meant, literal):
		return words.Suggest(literal, words.Verbs) + aside
	default:
		c.inCalls("verb", literal, false, words.Verbs, verbOf)
	}
	return ""
}

func (c *conditionLinter) resource(literal string, stored bool) (fix string) {
	plural, part, _ := strings.Cut(literal, "/")
	kind := c.kind(plural)
	if kind == nil {
		kind = c.kind(misspelt(plural, c.resourceNames()))
	}
	switch {
	case kind != nil && part != "":
		return `try "` + kind.Resource + `", and test the subresource or the name by itself`
	case kind != nil && kind.Resource != literal:
		return `try "` + kind.Resource + `"`
	case kind != nil && stored:
		c.stored(kind)
	case kind != nil:
	case stored && !strings.Contains(literal, "."):
		return `a resource is its plural with its group, such as "deployments.apps"`
	default: // A controller may install it, or it is an outside service's.
		c.ask(func(h *history) string {
			if slices.Contains(h.called(resourceOf), literal) || slices.Contains(h.names(definitions), literal) {
				return ""
			}
			return `there never was a resource "` + literal + `"; it is a plural with its group, such as "deployments.apps"`
		})
	}
	return ""
}

const definitions = "customresourcedefinitions.apiextensions.k8s.io"

func (l *linter) resourceNames() (names []string) {
	for _, kind := range l.known().Kinds().All() {
		names = append(names, kind.Resource, kind.Plural)
	}
	return names
}

func (c *conditionLinter) actor(literal string) (fix string) {
	known := append(standin.Names(), replay.ScenarioActor)
	for _, controller := range c.scenario.Controllers {
		known = append(known, controller.Name)
	}
	if slices.Contains(known, literal) || len(c.scenario.Controllers) == 0 && misspelt(literal, known) == "" {
		return ""
	}
	return words.Suggest(literal, known)
}
