package kinds

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	aggregatorv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// APIServices is the resource that hands an API group to another server.
const APIServices = "apiservices.apiregistration.k8s.io"

type apiService = aggregatorv1.APIService

var apiServiceRules = rules[apiService]{
	name: segmentName,
	defaults: func(s *apiService) {
		if s.Spec.Service != nil {
			fillPointer(&s.Spec.Service.Port, 443)
		}
	},
	halves: split(func(s *apiService) (*aggregatorv1.APIServiceSpec, *aggregatorv1.APIServiceStatus) {
		return &s.Spec, &s.Status
	}),
	stamp: func(s, old *apiService, now time.Time) {
		if old == nil && s.Spec.Service == nil {
			s.Status.Conditions = []aggregatorv1.APIServiceCondition{{
				Type: aggregatorv1.Available, Status: aggregatorv1.ConditionTrue, LastTransitionTime: metav1.NewTime(now),
				Reason: "Local", Message: "Local APIServices are always available",
			}}
		}
	},
	statusUpdate: keepMetadata[apiService],
	check:        checkAPIService,
	checkStatus: func(root spot, s, _ *apiService) {
		for i, condition := range s.Status.Conditions {
			oneOf(root.in("status", "conditions").item(i).in("status"), condition.Status, "True", "False", "Unknown")
		}
	},
	needsVersion: true,
}

func checkAPIService(root spot, s, _ *apiService) {
	at, spec := root.in("spec"), &s.Spec
	if name := spec.Version + "." + spec.Group; s.Name != name && s.Name != "" {
		root.in("metadata", "name").invalid(s.Name, "must be `spec.version+\".\"+spec.group`: "+strconv.Quote(name))
	}
	at.in("group").need(spec.Group != "" || spec.Version == "v1")
	at.in("group").isIfSet(dnsSubdomain, spec.Group)
	at.in("version").is(utilvalidation.IsDNS1035Label, spec.Version)
	between(at.in("groupPriorityMinimum"), spec.GroupPriorityMinimum, 1, 20000)
	between(at.in("versionPriority"), spec.VersionPriority, 1, 1000)
	if spec.Service == nil {
		if len(spec.CABundle) > 0 {
			at.in("caBundle").invalid(strconv.Itoa(len(spec.CABundle))+" bytes", "local APIServices may not have a caBundle")
		}
		if spec.InsecureSkipTLSVerify {
			at.in("insecureSkipTLSVerify").invalid(true, "local APIServices may not have insecureSkipTLSVerify")
		}
		return
	}
	at.in("service", "namespace").need(spec.Service.Namespace != "")
	at.in("service", "name").need(spec.Service.Name != "")
	at.in("service", "port").port(*spec.Service.Port)
	if spec.InsecureSkipTLSVerify && len(spec.CABundle) > 0 {
		at.in("insecureSkipTLSVerify").invalid(true, "may not be true if caBundle is present")
	}
}
