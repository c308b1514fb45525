// Package maintenance takes nodes through maintenance: it cordons and drains them on request,
// a few at a time, and uncordons them afterwards.
//
// It is modelled on sapcc/maintenance-controller, and can be given the two defects that
// lost that controller's cordon.
package maintenance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The defects.
const (
	RetryByIdentity  = "retry-by-identity"
	DrainErrorIsHard = "drain-error-is-hard"
)

const (
	profileLabel   = "cloud.sap/maintenance-profile"
	stateLabel     = "cloud.sap/maintenance-state"
	dataAnnotation = "cloud.sap/maintenance-data"
)

// Config is the controller's configuration.
type Config struct {
	Defect string `json:"defect"`
	// Profiles are named by a node's profile label. A node without one has the profile "default".
	Profiles map[string]Profile `json:"profiles"`
	// MaxInMaintenance is how many nodes may be in maintenance at once. 0 is any number.
	MaxInMaintenance int `json:"maxInMaintenance"`
	// ForceEviction deletes pods that are still terminating after their grace period.
	ForceEviction bool            `json:"forceEviction"`
	RequeueAfter  metav1.Duration `json:"requeueAfter"`
}

// DefaultConfig drains a node while it has the label drain=true.
func DefaultConfig() Config {
	return Config{
		Profiles: map[string]Profile{
			"default":  {Request: "drain"},
			"approved": {Request: "maintenance-requested", Approval: "maintenance-approved", Done: "maintenance-done"},
		},
		MaxInMaintenance: 1,
		RequeueAfter:     metav1.Duration{Duration: 30 * time.Second},
	}
}

type reconciler struct {
	Config
	client   client.Client
	live     client.Reader
	recorder events.EventRecorder
}

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, config Config) error {
	r := &reconciler{config, mgr.GetClient(), mgr.GetAPIReader(), mgr.GetEventRecorder("maintenance")}
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).Complete(r)
}

// Reconcile polls: it returns no error, and comes back after the same time whatever happened.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var node corev1.Node
	if err := r.client.Get(ctx, req.NamespacedName, &node); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if r.hasWork(&node) {
		if err := r.maintain(ctx, req.NamespacedName); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Skipping the node's patch")
		}
	}
	return ctrl.Result{RequeueAfter: r.RequeueAfter.Duration}, nil
}

func (r *reconciler) hasWork(node *corev1.Node) bool {
	data := r.dataOf(node)
	for name, progress := range data {
		if progress.Previous != progress.Current || r.Profiles[name].next(node, progress.Current) != progress.Current {
			return true
		}
	}
	return node.Labels[stateLabel] != string(furthest(data))
}

func (r *reconciler) maintain(ctx context.Context, key client.ObjectKey) error {
	// A cached node may be from before our own last patch, and would be drained a second time.
	var stored corev1.Node
	if err := r.live.Get(ctx, key, &stored); err != nil {
		return err
	}
	node, data := stored.DeepCopy(), r.dataOf(&stored)
	var hard []error
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if err := r.advance(ctx, node, name, data); r.isRetry(err) {
			ctrl.LoggerFrom(ctx).Info("Will try again", "profile", name, "reason", err.Error())
		} else if err != nil {
			hard = append(hard, fmt.Errorf("profile %s: %w", name, err))
		}
	}
	if len(hard) > 0 {
		return errors.Join(hard...)
	}

	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, dataAnnotation, string(encoded))
	metav1.SetMetaDataLabel(&node.ObjectMeta, stateLabel, string(furthest(data)))
	if equality.Semantic.DeepEqual(node, &stored) {
		return nil
	}
	if err := r.client.Patch(ctx, node, client.MergeFrom(&stored)); err != nil {
		return err
	}
	if state := node.Labels[stateLabel]; state != stored.Labels[stateLabel] {
		r.recorder.Eventf(node, nil, corev1.EventTypeNormal, "ChangedMaintenanceState", "Transition", "The node is now %s", state)
	}
	return nil
}

// retryError means that an action is not finished. The edits that it has made are kept.
type retryError struct{ error }

func (r *reconciler) isRetry(err error) bool {
	if r.Defect == RetryByIdentity {
		// Defect: this compares pointers, so it matches nothing.
		return errors.Is(err, &retryError{})
	}
	_, found := errors.AsType[*retryError](err)
	return found
}

// dataOf returns the progress of each of a node's profiles. What cannot be read starts afresh.
func (r *reconciler) dataOf(node *corev1.Node) map[string]progress {
	var saved map[string]progress
	if err := json.Unmarshal([]byte(node.Annotations[dataAnnotation]), &saved); err != nil {
		saved = nil
	}
	names, found := node.Labels[profileLabel]
	if !found {
		names = "default"
	}
	data := map[string]progress{}
	for name := range strings.SplitSeq(names, "--") {
		if _, known := r.Profiles[name]; !known {
			continue
		}
		if data[name] = saved[name]; data[name].Current == "" {
			data[name] = progress{Current: operational, Previous: operational}
		}
	}
	return data
}
