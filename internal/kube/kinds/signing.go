package kinds

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
)

type (
	signingRequest   = certificatesv1.CertificateSigningRequest
	signingCondition = certificatesv1.CertificateSigningRequestCondition
)

var signingRequestRules = rules[signingRequest]{
	name: segmentName,
	halves: split(func(r *signingRequest) (*certificatesv1.CertificateSigningRequestSpec,
		*certificatesv1.CertificateSigningRequestStatus) {
		return &r.Spec, &r.Status
	}),
	update: func(r, old *signingRequest) { r.Spec = old.Spec },
	check:  checkSigningRequest,
	checkStatus: func(root spot, r, old *signingRequest) {
		checkSigningConditions(root.in("status", "conditions"), r, old, false)
		at, certificate := root.in("status", "certificate"), r.Status.Certificate
		if slices.Equal(certificate, old.Status.Certificate) {
			return
		}
		at.forbidIf(len(old.Status.Certificate) > 0, "updates may not modify existing certificate content")
		if _, err := certutil.ParseCertsPEM(certificate); err != nil && len(certificate) > 0 {
			at.invalid("<certificate data>", "must contain at least one CERTIFICATE PEM block")
		}
	},
	parts: map[string]part[signingRequest]{"approval": {
		prepare: func(r, old *signingRequest) { r.Spec, r.Status.Certificate = old.Spec, old.Status.Certificate },
		check: func(root spot, r, old *signingRequest) {
			checkSigningConditions(root.in("status", "conditions"), r, old, true)
		},
	}},
	stamp: func(r, _ *signingRequest, now time.Time) {
		r.Status.Conditions = slices.Clone(r.Status.Conditions)
		for i := range r.Status.Conditions {
			condition := &r.Status.Conditions[i]
			fill(&condition.LastUpdateTime, metav1.NewTime(now))
			fill(&condition.LastTransitionTime, metav1.NewTime(now))
		}
	},
	fields: map[string]func(*signingRequest) string{
		"spec.signerName": func(r *signingRequest) string { return r.Spec.SignerName },
	},
}

var keyUsages = []certificatesv1.KeyUsage{
	"any", "cert sign", "client auth", "code signing", "content commitment", "crl sign", "data encipherment",
	"decipher only", "digital signature", "email protection", "encipher only", "ipsec end system", "ipsec tunnel",
	"ipsec user", "key agreement", "key encipherment", "microsoft sgc", "netscape sgc", "ocsp signing", "s/mime",
	"server auth", "signing", "timestamping",
}

// ParseSigningRequest reads the PEM in a CertificateSigningRequest.
func ParseSigningRequest(data []byte) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(data)
	if block == nil || block.Type != certutil.CertificateRequestBlockType {
		return nil, errors.New("PEM block type must be CERTIFICATE REQUEST")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	return request, request.CheckSignature()
}

func checkSigningRequest(root spot, r, old *signingRequest) {
	if old != nil {
		return // The spec is the stored one.
	}
	at, spec := root.in("spec"), &r.Spec
	if _, err := ParseSigningRequest(spec.Request); err != nil {
		at.in("request").invalid(spec.Request, err.Error())
	}
	at.in("usages").need(len(spec.Usages) > 0)
	for i, usage := range spec.Usages {
		oneOf(at.in("usages").item(i), usage, keyUsages...)
		if slices.Contains(spec.Usages[:i], usage) {
			at.in("usages").item(i).duplicate(usage)
		}
	}
	switch domain, path, _ := strings.Cut(spec.SignerName, "/"); {
	case !at.in("signerName").need(spec.SignerName != ""):
	case spec.SignerName == "kubernetes.io/legacy-unknown":
		at.in("signerName").invalid(spec.SignerName, "the legacy signerName is not allowed via this API version")
	case !strings.Contains(domain, ".") || dnsSubdomain(domain) != nil || dnsSubdomain(path) != nil:
		at.in("signerName").invalid(spec.SignerName,
			"must be a fully qualified domain and path of the form 'example.com/signer-name'")
	}
	if seconds := spec.ExpirationSeconds; seconds != nil && *seconds < 600 {
		at.in("expirationSeconds").invalid(*seconds, "may not specify a duration less than 600 seconds (10 minutes)")
	}
}

// checkSigningConditions lets only the approval subresource decide, and nobody take a decision back.
func checkSigningConditions(list spot, r, old *signingRequest, mayDecide bool) {
	find := func(r *signingRequest, kind certificatesv1.RequestConditionType) *signingCondition {
		if at := slices.IndexFunc(r.Status.Conditions, func(c signingCondition) bool { return c.Type == kind }); at >= 0 {
			return &r.Status.Conditions[at]
		}
		return nil
	}
	final := []certificatesv1.RequestConditionType{certificatesv1.CertificateApproved,
		certificatesv1.CertificateDenied, certificatesv1.CertificateFailed}
	for i, condition := range r.Status.Conditions {
		at := list.item(i)
		at.in("type").need(condition.Type != "")
		if slices.Contains(final, condition.Type) {
			requiredOneOf(at.in("status"), condition.Status, "True")
		} else {
			requiredOneOf(at.in("status"), condition.Status, "False", "True", "Unknown")
		}
		if repeats(r.Status.Conditions, i, func(c *signingCondition) certificatesv1.RequestConditionType { return c.Type }) {
			at.in("type").duplicate(condition.Type)
		}
	}
	if find(r, certificatesv1.CertificateApproved) != nil && find(r, certificatesv1.CertificateDenied) != nil {
		list.invalid(certificatesv1.CertificateDenied, "Approved and Denied conditions are mutually exclusive")
	}
	for _, kind := range final {
		named := " a condition of type " + strconv.Quote(string(kind))
		switch now, was := find(r, kind), find(old, kind); {
		case now == nil:
			list.forbidIf(was != nil, "updates may not remove"+named)
		case mayDecide || kind == certificatesv1.CertificateFailed:
		case was == nil:
			list.forbidden("updates may not add" + named)
		default:
			list.forbidIf(!equal(now, was), "updates may not modify"+named)
		}
	}
}
