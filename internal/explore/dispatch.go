package explore

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// dispatcher has variants of one scenario run.
type dispatcher struct {
	executor Executor
	base     *scenarios.Scenario
	text     json.RawMessage
	id       uint64
}

func newDispatcher(executor Executor, base *scenarios.Scenario) (*dispatcher, error) {
	text, err := json.Marshal(base)
	return &dispatcher{executor: executor, base: base, text: text, id: hash(string(text))}, err
}

func (d *dispatcher) do(ctx context.Context, req Request) (*Reply, error) {
	req.Base = d.id
	reply, err := d.executor.Do(ctx, &req)
	if err == nil && reply.LacksScenario {
		req.Scenario = d.text
		reply, err = d.executor.Do(ctx, &req)
	}
	if err == nil && reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply, err
}

// each calls do for 0 to n-1, in order and on all workers, until one returns false or fails.
// Every index below one that was called has been called too.
func (d *dispatcher) each(n int, do func(i int) (more bool, err error)) error {
	var (
		next    atomic.Int64
		stopped atomic.Bool
		workers sync.WaitGroup
	)
	errs := make([]error, min(n, d.executor.Workers()))
	for w := range errs {
		workers.Go(func() {
			for !stopped.Load() {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				var more bool
				if more, errs[w] = do(i); !more || errs[w] != nil {
					stopped.Store(true)
				}
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// logged makes a run and returns its log. If the worker died, the log is what it had written and the verdict.
func (d *dispatcher) logged(ctx context.Context, t trial) (*replay.Log, error) {
	file, err := os.CreateTemp("", "reconsim-*.jsonl")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	reply, err := d.do(ctx, Request{Trial: t, LogFile: file.Name()})
	if err != nil {
		return nil, err
	}
	log, err := replay.ReadLog(file)
	if errors.Is(err, replay.ErrNotLog) {
		// The worker died before the run began, as it does when a fault-free run kills it.
		log = &replay.Log{Header: replay.Header{Version: replay.FormatVersion, Name: d.base.Name}}
		log.Header.Scenario, err = json.Marshal(t.applyTo(d.base))
	}
	if err != nil {
		return nil, err
	}
	if log.Verdict() == nil {
		end := &replay.Event{Seq: len(log.Events) + 1, Type: replay.Finished, Verdict: &reply.Verdict}
		if last := log.Event(len(log.Events)); last != nil {
			end.At = last.At
		}
		log.Events, log.Truncated = append(log.Events, end), false
	}
	return log, nil
}
