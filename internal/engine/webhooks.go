package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// Handle serves a webhook at a path.
func (p *Process) Handle(path string, handler http.Handler) {
	defer p.lock()()
	if p.handlers == nil {
		p.handlers = map[string]http.Handler{}
	}
	p.handlers[path] = handler
}

// FindHandlers has find called, with the engine's mutex held, whenever the process's webhooks are wanted.
func (p *Process) FindHandlers(find func(found map[string]http.Handler)) {
	defer p.lock()()
	if p.finders = append(p.finders, find); p.handlers == nil {
		p.handlers = map[string]http.Handler{}
	}
}

// served needs the engine's mutex.
func (p *Process) served() map[string]http.Handler {
	for _, find := range p.finders {
		find(p.handlers)
	}
	return p.handlers
}

// handler returns the latest life that registered the path. A webhook stays configured while its manager is down.
func (c *controller) handler(path string) (*Process, http.Handler) {
	c.engine.mu.Lock()
	defer c.engine.mu.Unlock()
	for _, p := range slices.Backward(c.lives) {
		if handler := p.served()[path]; handler != nil {
			return p, handler
		}
	}
	return nil, nil
}

// webhooksUp reports whether every manager that has served webhooks, or is deployed to, does so now.
// A main may register them long after its start, once it has made its certificates.
func (e *engine) webhooksUp() bool {
	return !slices.ContainsFunc(e.controllers, func(c *controller) bool {
		p := c.process
		unlock := p.lock()
		hasServed, serves := c.servesWebhooks(), len(p.served()) > 0
		unlock()
		isUp := serves && p.running() && !p.settingUp.Load() && !p.unready.Load()
		return !isUp && (hasServed || e.isDeployedForWebhooks(c))
	})
}

// isDeployedForWebhooks reports whether a webhook configuration leads to a controller's deployment.
func (e *engine) isDeployedForWebhooks(c *controller) bool {
	return c.spec.Deployment != "" && slices.ContainsFunc(e.server.WebhookAddresses(),
		func(address apiserver.WebhookAddress) bool { return webhooks{e}.behind(address.Service) == c })
}

// hasWebhooks reports whether a controller has a say in what the server takes.
func (e *engine) hasWebhooks() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.controllers, (*controller).servesWebhooks)
}

// servesWebhooks needs the engine's mutex.
func (c *controller) servesWebhooks() bool {
	return slices.ContainsFunc(c.lives, func(p *Process) bool { return len(p.served()) > 0 })
}

// post runs the handler on a goroutine of its manager, and keeps the run going meanwhile, since it may make calls.
func (w webhooks) post(p *Process, handler http.Handler, path string, review []byte, timeout time.Duration) ([]byte, error) {
	if !p.running() {
		return nil, errors.New("connection refused")
	}
	ctx, cancel := context.WithCancel(context.Background())
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(review))
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	var answered atomic.Bool
	w.willWake(cause{})
	go func() {
		p.owner.Mark(&Pass{process: p})
		defer func() {
			if value := recover(); value != nil {
				NotePanic(value)
				response.Code = http.StatusInternalServerError
			}
			answered.Store(true)
			w.bubble.Wake()
		}()
		handler.ServeHTTP(response, request)
	}()
	w.runUntil(w.now()+timeout, answered.Load)
	w.willWake(cause{})
	cancel()
	switch {
	case !p.running():
		return nil, errors.New("connection reset by peer")
	case !answered.Load():
		return nil, context.DeadlineExceeded
	case response.Code != http.StatusOK:
		return nil, fmt.Errorf("the webhook answered %d", response.Code)
	}
	return response.Body.Bytes(), nil
}
