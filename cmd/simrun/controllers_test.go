package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/reconsim/reconsim/sim"
)

func misbehaving() []sim.Option {
	return []sim.Option{sim.Process("rogue", rogue), sim.Process("elector", elector), sim.Process("counters", counters)}
}

func store(ctx context.Context, env sim.Env, name, value string) error {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"value": value}}
	_, err := env.Clientset().CoreV1().ConfigMaps("default").Create(ctx, object, metav1.CreateOptions{})
	return err
}

var (
	runsInProcess int
	gaveUp        bool
)

// Only a channel of pointers keeps its bubble alive. Otherwise the next bubble may get the same address, and Go sees no fault.
var keptChannel = sync.OnceValue(func() chan *int { return make(chan *int, 10) })

// rogue stores a ConfigMap, and then does what its config says.
func rogue(ctx context.Context, env sim.Env) error {
	var config struct {
		Does  string `json:"does"`
		Value string `json:"value"`
	}
	if err := env.Settings(&config); err != nil {
		return err
	}
	failure := store(ctx, env, "first", config.Value)
	switch config.Does {
	case "print":
		fmt.Println(`{"Response": "printed by the controller"}`)
		fmt.Println(config.Value)
	case "panic-if-refused":
		if failure == nil {
			break
		}
		fallthrough
	case "panic":
		go func() { panic("in a goroutine of its own") }()
		time.Sleep(time.Second)
	case "fatal":
		new(sync.Mutex).Unlock()
	case "exit":
		os.Exit(0)
	case "be-killed":
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "spin":
		if err := os.WriteFile("spinning", nil, 0o644); err != nil {
			return err
		}
		for ctx.Err() == nil {
			_ = config
		}
	case "leak":
		go func() { <-make(chan struct{}) }()
	case "keep-a-channel":
		keptChannel() <- nil
	case "count":
		runsInProcess++
		return store(ctx, env, "second", strconv.Itoa(runsInProcess))
	case "give-up-for-good":
		// Only a fault sets it, so no plain run shows that there is any state.
		if failure != nil {
			gaveUp = true
			return store(ctx, env, "first", config.Value)
		} else if gaveUp {
			return errors.New("it gave up in another run")
		}
	case "remember":
		// State that outlives a run makes each one differ from the last.
		runs, _ := os.ReadFile("runs")
		if err := os.WriteFile("runs", append(runs, 'x'), 0o644); err != nil {
			return err
		}
		return store(ctx, env, "second", string(runs))
	}
	return nil
}

// elector has a bug that shows in only one of the 24 orders of its four members.
// With more of them, it also stores the order in which it met them.
func elector(ctx context.Context, env sim.Env) error {
	config := struct {
		Members int `json:"members"`
	}{Members: 4}
	if err := env.Settings(&config); err != nil {
		return err
	}
	members, order := map[rune]bool{}, ""
	for i := range config.Members {
		members['a'+rune(i)] = true
	}
	for member := range members {
		order += string(member)
	}
	values := map[string]string{"leader": "a"}
	if order == "dbca" {
		values["leader"] = "nobody"
	}
	if config.Members > 4 {
		values["order"] = order
	}
	_, err := env.Clientset().CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "election"}, Data: values}, metav1.CreateOptions{})
	if err != nil && ctx.Err() == nil && !apierrors.IsAlreadyExists(err) {
		time.Sleep(time.Second)
		return elector(ctx, env)
	}
	return nil
}

// counters has three workers that each add one, and that back off from conflicts while holding a mutex.
func counters(ctx context.Context, env sim.Env) error {
	var (
		lock     sync.Mutex
		workers  sync.WaitGroup
		failures [3]error
	)
	time.Sleep(2 * time.Second) // until the scenario has set its faults
	configMaps := env.Clientset().CoreV1().ConfigMaps("default")
	for i := range failures {
		workers.Go(func() {
			lock.Lock()
			defer lock.Unlock()
			failures[i] = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
				counter, err := configMaps.Get(ctx, "counter", metav1.GetOptions{})
				if err != nil {
					return err
				}
				counter.Data["tally"] += "I"
				_, err = configMaps.Update(ctx, counter, metav1.UpdateOptions{})
				return err
			})
		})
	}
	workers.Wait()
	return errors.Join(failures[:]...)
}
