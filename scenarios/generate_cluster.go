package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"pgregory.net/rapid"
)

const (
	zoneLabel  = "topology.kubernetes.io/zone"
	claimCount = 2
)

// ClusterOptions say what generated clusters may hold. The zero value gives up to three
// nodes in up to two zones, with up to two ReplicaSets whose pods are placed at random.
type ClusterOptions struct {
	MaxNodes, MaxZones, MaxWorkloads int
	// Budgets gives some workloads a PodDisruptionBudget, and Spread a zone spread constraint.
	Budgets, Spread bool
	// ProtectedPods makes some workloads bare, mirror, critical or DaemonSet pods, or gives them local storage.
	ProtectedPods bool
	// Claims adds pending pods whose claims, volumes and classes may be missing, unbound or in any zone.
	Claims bool
}

// Cluster is a generated cluster.
type Cluster struct {
	Objects []Manifest
	// Nodes and Zones are names, for use in one's own generators.
	Nodes, Zones []string

	options           ClusterOptions
	replicaSets, pods []string
}

// Clusters generates clusters. They shrink toward one empty node.
func Clusters(options ClusterOptions) *rapid.Generator[Cluster] {
	return rapid.Custom(func(t *rapid.T) Cluster {
		c := Cluster{options: options}
		for i := range cmp.Or(options.MaxZones, 2) {
			c.Zones = append(c.Zones, fmt.Sprint("zone-", i+1))
		}
		for i, zone := range rapid.SliceOfN(rapid.SampledFrom(c.Zones), 1, cmp.Or(options.MaxNodes, 3)).Draw(t, "nodes") {
			c.Nodes = append(c.Nodes, fmt.Sprint("node-", i+1))
			c.Objects = append(c.Objects, nodeManifest(c.Nodes[i], zone))
		}
		for i, w := range rapid.SliceOfN(c.workloads(), 0, cmp.Or(options.MaxWorkloads, 2)).Draw(t, "workloads") {
			c.add(fmt.Sprint("app-", i+1), w)
		}
		if options.Claims {
			for _, object := range rapid.SliceOfN(c.storage(), 0, 3*claimCount).Draw(t, "storage") {
				if !slices.ContainsFunc(c.Objects, func(other Manifest) bool { return other.String() == object.String() }) {
					c.Objects = append(c.Objects, object)
				}
			}
		}
		return c
	})
}

// GoString lists the objects, for rapid's report of what it drew.
func (c Cluster) GoString() string { return fmt.Sprint(c.Objects) }

// Scenario returns a generated scenario in which the steps happen to the cluster.
func (c Cluster) Scenario(steps []Step, controllers ...Controller) *Scenario {
	return &Scenario{Version: FormatVersion, Name: "generated", Generated: true, Controllers: controllers, Objects: slices.Clone(c.Objects), Steps: steps}
}

func manifest(apiVersion, kind string, metadata, rest Fields) Manifest {
	fields := Fields{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
	maps.Copy(fields, rest)
	return Manifest{Fields: fields}
}

func nodeManifest(name, zone string) Manifest {
	return manifest("v1", "Node", Fields{"name": name, "labels": Fields{zoneLabel: zone}}, nil)
}

func podSpec() Fields { return Fields{"containers": []any{Fields{"name": "main", "image": "app"}}} }

type workload struct {
	Protection string
	Nodes      []string
	Spread     bool
	// MinAvailable is 0 if there is no budget.
	MinAvailable int64
}

func (c *Cluster) workloads() *rapid.Generator[workload] {
	return rapid.Custom(func(t *rapid.T) workload {
		w := workload{Nodes: rapid.SliceOfN(rapid.SampledFrom(c.Nodes), 1, 4).Draw(t, "pods")}
		if c.options.ProtectedPods {
			w.Protection = rapid.SampledFrom([]string{"", "bare", "localStorage", "critical", "mirror", "daemonSet"}).Draw(t, "protection")
		}
		w.Spread = c.options.Spread && rapid.Bool().Draw(t, "spread")
		if c.options.Budgets && rapid.Bool().Draw(t, "budget") {
			w.MinAvailable = rapid.Int64Range(1, int64(len(w.Nodes))).Draw(t, "minAvailable")
		}
		return w
	})
}

func (c *Cluster) add(name string, w workload) {
	labels := Fields{"app": name}
	selector, spec, podMeta := Fields{"matchLabels": labels}, podSpec(), Fields{"labels": labels}
	template := Fields{"metadata": Fields{"labels": labels}, "spec": spec}
	if w.MinAvailable > 0 {
		c.Objects = append(c.Objects, manifest("policy/v1", "PodDisruptionBudget", Fields{"name": name}, Fields{"spec": Fields{"minAvailable": w.MinAvailable, "selector": selector}}))
	}
	if w.Spread {
		spec["topologySpreadConstraints"] = []any{Fields{"maxSkew": int64(1), "topologyKey": zoneLabel, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}}
	}
	switch w.Protection {
	case "daemonSet":
		c.Objects = append(c.Objects, manifest("apps/v1", "DaemonSet", Fields{"name": name}, Fields{"spec": Fields{"selector": selector, "template": template}}))
		return
	case "localStorage":
		spec["volumes"] = []any{Fields{"name": "scratch", "emptyDir": Fields{}}}
	case "critical":
		spec["priorityClassName"], spec["priority"] = "system-cluster-critical", int64(2_000_000_000)
	case "mirror":
		podMeta["annotations"] = Fields{"kubernetes.io/config.mirror": name, "kubernetes.io/config.source": "file"}
	}
	if w.Protection != "bare" && w.Protection != "mirror" {
		uid := "uid-of-" + name
		c.replicaSets = append(c.replicaSets, name)
		c.Objects = append(c.Objects, manifest("apps/v1", "ReplicaSet", Fields{"name": name, "uid": uid},
			Fields{"spec": Fields{"replicas": int64(len(w.Nodes)), "selector": selector, "template": template}}))
		podMeta["ownerReferences"] = []any{Fields{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": uid, "controller": true}}
	}
	for i, node := range w.Nodes {
		meta, placed := maps.Clone(podMeta), maps.Clone(spec)
		pod := fmt.Sprint(name, "-", i+1)
		meta["name"], placed["nodeName"] = pod, node
		c.Objects, c.pods = append(c.Objects, manifest("v1", "Pod", meta, Fields{"spec": placed})), append(c.pods, pod)
	}
}

// storage generates pending pods, claims, volumes and classes, which refer to each other by a few names.
// A name always stands for the same spec, apart from a volume's zone, since most of it is immutable.
func (c *Cluster) storage() *rapid.Generator[Manifest] {
	sources := []string{"volume-1", "volume-2", "immediate", "delayed", "none"}
	size, modes := Fields{"storage": "1Gi"}, []any{"ReadWriteOnce"}
	pods := rapid.Map(rapid.SliceOfNDistinct(rapid.SampledFrom(sources), 1, claimCount, rapid.ID), func(claims []string) Manifest {
		name, spec, volumes := "pending", podSpec(), []any{}
		for _, claim := range claims {
			name, volumes = name+"-"+claim, append(volumes, Fields{"name": claim, "persistentVolumeClaim": Fields{"claimName": "on-" + claim}})
		}
		spec["volumes"] = volumes
		return manifest("v1", "Pod", Fields{"name": name}, Fields{"spec": spec})
	})
	claims := rapid.Map(rapid.SampledFrom(sources), func(source string) Manifest {
		spec := Fields{"accessModes": modes, "resources": Fields{"requests": size}}
		switch source {
		case "immediate", "delayed":
			spec["storageClassName"] = source
		case "volume-1", "volume-2":
			spec["volumeName"] = source
		}
		return manifest("v1", "PersistentVolumeClaim", Fields{"name": "on-" + source}, Fields{"spec": spec})
	})
	volumes := rapid.Custom(func(t *rapid.T) Manifest {
		name := rapid.SampledFrom(sources[:2]).Draw(t, "volume")
		return manifest("v1", "PersistentVolume", Fields{"name": name, "labels": Fields{zoneLabel: rapid.SampledFrom(c.Zones).Draw(t, "zone")}},
			Fields{"spec": Fields{"capacity": size, "accessModes": modes, "csi": Fields{"driver": "disks.example.com", "volumeHandle": name}}})
	})
	class := func(name, mode string) Manifest {
		return manifest("storage.k8s.io/v1", "StorageClass", Fields{"name": name}, Fields{"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": mode})
	}
	return rapid.OneOf(pods, claims, volumes, rapid.SampledFrom([]Manifest{class("immediate", "Immediate"), class("delayed", "WaitForFirstConsumer")}))
}
