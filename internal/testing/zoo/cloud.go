package zoo

import (
	"context"
	"fmt"

	"github.com/reconsim/reconsim/sim"
)

// cloud is a client for a fake outside service that hands out tagged volumes.
type cloud struct {
	env     sim.Env
	account *account
}

// account outlives a crash of the controller.
type account struct {
	made int
	// latest holds the ID of the last volume made with each tag.
	latest map[string]string
}

func cloudOf(o operator) cloud {
	env := sim.EnvOf(o.mgr)
	return cloud{env, sim.Shared(env, "cloud", func() *account { return &account{latest: map[string]string{}} })}
}

func (c cloud) call(ctx context.Context, verb, tag string, do func()) error {
	return c.env.Call(ctx, sim.ServiceCall{Service: "cloud", Verb: verb, Resource: "volumes", Name: tag}, func() error {
		do()
		return nil
	})
}

func (c cloud) find(ctx context.Context, tag string) (id string, err error) {
	err = c.call(ctx, "get", tag, func() { id = c.account.latest[tag] })
	return id, err
}

func (c cloud) create(ctx context.Context, tag string) (id string, err error) {
	err = c.call(ctx, "create", tag, func() {
		c.account.made++
		id = fmt.Sprintf("vol-%d", c.account.made)
		c.account.latest[tag] = id
	})
	return id, err
}

func (c cloud) delete(ctx context.Context, tag string) error {
	return c.call(ctx, "delete", tag, func() { delete(c.account.latest, tag) })
}
