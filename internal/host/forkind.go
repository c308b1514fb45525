package host

import (
	"strings"
	"sync"

	"github.com/go-logr/logr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// forKind learns which kind a controller is for. The builder keeps that to itself, but
// names it in the controller's logger, which it derives from the manager's.
type forKind struct {
	mu           sync.Mutex
	byController map[string]groupKind
}

type groupKind struct{ group, kind string }

// GetLogger returns the manager's logger, watched for the builder's values.
func (m *hostedManager) GetLogger() logr.Logger {
	logger := m.Manager.GetLogger()
	return logger.WithSink(&builderSink{LogSink: logger.GetSink(), learned: &m.forKind})
}

type builderSink struct {
	logr.LogSink
	learned    *forKind
	controller string
}

func (s *builderSink) WithValues(values ...any) logr.LogSink {
	inner := s.LogSink.WithValues(values...)
	switch {
	case len(values) == 2 && values[0] == "controller":
		name, _ := values[1].(string)
		return &builderSink{LogSink: inner, learned: s.learned, controller: name}
	case len(values) == 4 && values[0] == "controllerGroup" && values[2] == "controllerKind":
		group, _ := values[1].(string)
		kind, _ := values[3].(string)
		s.learned.mu.Lock()
		defer s.learned.mu.Unlock()
		if s.learned.byController == nil {
			s.learned.byController = map[string]groupKind{}
		}
		s.learned.byController[s.controller] = groupKind{group, kind}
	}
	return inner
}

// of returns the resource and kind that a controller's keys name, or nothing.
func (f *forKind) of(controller string, served *kinds.Set) replay.Ref {
	f.mu.Lock()
	defer f.mu.Unlock()
	learned := f.byController[controller]
	if kind := served.Named(strings.TrimSuffix(learned.kind+"."+learned.group, ".")); kind != nil && learned.kind != "" {
		return replay.Ref{Resource: kind.Resource, Kind: kind.GVK.Kind}
	}
	return replay.Ref{}
}
