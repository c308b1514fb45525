// Package conformance holds the tests that send the same requests to a real kube-apiserver and to the simulator,
// and compare the answers.
//
// There are three suites: the written cases in testdata/cases and testdata/worded; a sweep that spoils each field of
// the objects in testdata/rich.yaml in turn; and random sequences of requests. Without KUBEBUILDER_ASSETS they are
// compared with the answers in testdata/recorded. With it they go to a real server, and -update records its answers.
// A difference fails the test unless testdata/known.txt explains it.
//
// A case is a line "== its name", then one step a line:
//
//	VERB RESOURCE[/NAME[/SUBRESOURCE]][?QUERY] [YAML]
//
//	create, put              POST or PUT the kind's object in testdata/objects.yaml, with the YAML merged in
//	post                     POST the YAML as it is
//	update                   read the object, merge the YAML in, and PUT it
//	merge, strategic, json   PATCH
//	apply                    PATCH server-side; the YAML needs no apiVersion, kind or name
//	delete, deleteall        the YAML is the DeleteOptions
//	get, list, watch
//	events                   what the last watch has delivered since; it takes no resource
//	settle                   wait for the server's own caches and loops; it takes no resource
//
// Beside the real parameters, a query may have in=NAMESPACE (* for all) and as=Table or as=PartialObjectMetadata.
// $ns is the case's own namespace, and ${2.uid}, ${2.resourceVersion} and ${2.continue} come from the answer to step 2.
// $crowd is a map of 2,001 disrupted pods. A case whose name ends in "(alone)" affects the whole cluster, so it runs by itself and cleans up.
// A request is the administrator's unless its query has token=, or impersonates with user=, sa=, group=, uid= or scope=.
// ${2.token} is the token that step 2 was given. In testdata/worded, messages and warnings are compared too.
// The cases in webhooks.txt choose among the webhooks of testdata/webhooks.yaml by their objects' labels.
package conformance
