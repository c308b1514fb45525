package kinds

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconsim/reconsim/internal/kube/podresources"
)

func isCPUOrMemory(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// isExtended reports whether a resource is a third party's, such as a GPU.
func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// countedObjects are the resources of a quota that count objects.
var countedObjects = []corev1.ResourceName{
	"pods", "resourcequotas", "services", "replicationcontrollers", "secrets", "configmaps", "persistentvolumeclaims",
	"services.nodeports", "services.loadbalancers",
}

func checkContainerResourceName(at spot, name corev1.ResourceName) {
	at.is(qualifiedName, string(name))
	if !strings.Contains(string(name), "/") && !isCPUOrMemory(name) && name != corev1.ResourceEphemeralStorage && !isHugePages(name) {
		at.invalid(name, "must be a standard resource for containers")
	} else if isExtended(name) && strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix) {
		at.invalid(name, "doesn't follow extended resource name standard")
	}
}

func checkQuantity(at spot, name corev1.ResourceName, quantity resource.Quantity) {
	if quantity.Sign() < 0 {
		at.invalid(text(quantity), "must be greater than or equal to 0")
	}
	if (isExtended(name) || slices.Contains(countedObjects, name)) && quantity.MilliValue()%1000 != 0 {
		at.invalid(text(quantity), "must be an integer")
	}
}

// text takes a copy, since a Quantity's String method writes to it.
func text(quantity resource.Quantity) string { return quantity.String() }

func checkRequirements(at spot, r *corev1.ResourceRequirements, claims []corev1.PodResourceClaim, checkName func(spot, corev1.ResourceName)) {
	var hugePages, cpuOrMemory bool
	checkList := func(list spot, resources corev1.ResourceList) {
		for name, quantity := range sorted(list, resources) {
			at := list.key(string(name))
			checkName(at, name)
			checkQuantity(at, name, quantity)
			cpuOrMemory = cpuOrMemory || isCPUOrMemory(name)
			if size, ok := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); ok {
				hugePages = true
				if page, err := resource.ParseQuantity(size); err != nil || page.Value() <= 0 || quantity.Value()%page.Value() != 0 {
					at.invalid(text(quantity), text(quantity)+" is not positive integer multiple of "+string(name))
				}
			}
		}
	}
	checkList(at.in("limits"), r.Limits)
	checkList(at.in("requests"), r.Requests)
	for name, request := range sorted(at, r.Requests) {
		limit, limited := r.Limits[name]
		switch exact := isExtended(name) || isHugePages(name); {
		case exact && !limited:
			at.in("limits").required("Limit must be set for non overcommitable resources")
		case exact && request.Cmp(limit) != 0:
			at.in("requests").invalid(text(request), "must be equal to "+string(name)+" limit of "+text(limit))
		case limited && request.Cmp(limit) > 0:
			at.in("requests").invalid(text(request), "must be less than or equal to "+string(name)+" limit of "+text(limit))
		}
	}
	at.forbidIf(hugePages && !cpuOrMemory, "HugePages require cpu or memory")

	for i, claim := range r.Claims {
		at := at.in("claims").item(i)
		if !at.need(claim.Name != "") {
			continue
		}
		at.in("request").isIfSet(dnsLabel, claim.Request)
		if slices.ContainsFunc(r.Claims[:i], func(c corev1.ResourceClaim) bool {
			return c.Name == claim.Name && (c.Request == claim.Request || c.Request == "" || claim.Request == "")
		}) {
			at.duplicate(claim.Name)
		}
		if !slices.ContainsFunc(claims, func(c corev1.PodResourceClaim) bool { return c.Name == claim.Name }) {
			at.notFound(claim.Name)
		}
	}
}

func checkOverhead(at spot, overhead corev1.ResourceList) {
	if len(overhead) > 0 {
		checkRequirements(at, &corev1.ResourceRequirements{Limits: overhead}, nil, checkContainerResourceName)
	}
}

// checkPodResources checks the resources of the pod as a whole.
func checkPodResources(at spot, spec *corev1.PodSpec) {
	checkOverhead(at.in("overhead"), spec.Overhead)
	whole, at := spec.Resources, at.in("resources")
	if whole == nil {
		return
	}
	at.in("claims").forbidIf(whole.Claims != nil, "claims may not be set for Resources at pod-level")
	checkRequirements(at, whole, spec.ResourceClaims, func(at spot, name corev1.ResourceName) {
		if !strings.Contains(string(name), "/") && !isStandardResource(name) {
			at.invalid(name, "must be a standard resource type or fully qualified")
		} else if !isHugePages(name) {
			oneOf(at, name, corev1.ResourceCPU, corev1.ResourceHugePagesPrefix, corev1.ResourceMemory)
		}
	})
	for name, sum := range sorted(at, podresources.ContainerRequests(spec)) {
		if request, set := whole.Requests[name]; set && request.Cmp(sum) < 0 {
			at.in("requests").key(string(name)).invalid(text(request), "must be greater than or equal to aggregate container requests of "+text(sum))
		}
	}
	for name, sum := range sorted(at, podresources.ContainerLimits(spec)) {
		if limit, set := whole.Limits[name]; set && isHugePages(name) && limit.Cmp(sum) < 0 {
			at.in("limits").key(string(name)).invalid(text(limit), "must be greater than or equal to aggregate container limits of "+text(sum))
		}
	}
	for i := range spec.Containers {
		for name, own := range sorted(at, spec.Containers[i].Resources.Limits) {
			if limit, set := whole.Limits[name]; set && own.Cmp(limit) > 0 {
				at.in("containers").item(i).key(string(name)).in("limits").invalid(text(own), "must be less than or equal to pod limits of "+text(limit))
			}
		}
	}
}

func isQuotaResource(name corev1.ResourceName) bool {
	bare := corev1.ResourceName(strings.TrimPrefix(string(name), "requests."))
	limited := corev1.ResourceName(strings.TrimPrefix(string(name), "limits."))
	return isCPUOrMemory(bare) || isCPUOrMemory(limited) || bare == corev1.ResourceEphemeralStorage || limited == corev1.ResourceEphemeralStorage ||
		isHugePages(bare) || name == corev1.ResourceRequestsStorage || slices.Contains(countedObjects, name)
}

func isStandardResource(name corev1.ResourceName) bool {
	return isQuotaResource(name) || name == corev1.ResourceStorage
}
