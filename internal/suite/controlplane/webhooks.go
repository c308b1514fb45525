package controlplane

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// webhookClient posts reviews over HTTPS, as kube-apiserver does.
type webhookClient struct {
	server *apiserver.Server
	// transports holds an *http.Transport for each bundle of authorities.
	transports sync.Map
}

// Find implements [apiserver.Webhooks].
func (c *webhookClient) Find(address apiserver.WebhookAddress) []apiserver.Handler {
	return FindWebhook(address, func() apiserver.Handler {
		client := &http.Client{Transport: c.transport(c.bundleFor(address.Service))}
		return apiserver.Handler{Manager: address.Service, Post: func(review []byte, timeout time.Duration) ([]byte, error) {
			return post(client, "https://"+address.Service+address.Path, review, timeout)
		}}
	})
}

// FindWebhook returns atURL's handler for a webhook that has a URL. Under envtest no other kind can be reached.
func FindWebhook(address apiserver.WebhookAddress, atURL func() apiserver.Handler) []apiserver.Handler {
	_, service, isService := strings.Cut(address.Service, "/")
	switch {
	case address.Service == "":
		return nil
	case isService:
		return []apiserver.Handler{{Post: func([]byte, time.Duration) ([]byte, error) {
			return nil, fmt.Errorf("no endpoints available for service %q", service)
		}}}
	}
	return []apiserver.Handler{atURL()}
}

func post(client *http.Client, to string, review []byte, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to, bytes.NewReader(review))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the webhook answered %s", response.Status)
	}
	return io.ReadAll(response.Body)
}

func (c *webhookClient) transport(bundle []byte) *http.Transport {
	if known, ok := c.transports.Load(string(bundle)); ok {
		return known.(*http.Transport)
	}
	config := &tls.Config{}
	if len(bundle) > 0 {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(bundle)
	}
	// Over HTTP/2 a connection that a stopped manager has closed is not tried again.
	transport := &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}
	c.transports.Store(string(bundle), transport)
	return transport
}

func (c *webhookClient) hangUp() {
	for _, transport := range c.transports.Range {
		transport.(*http.Transport).CloseIdleConnections()
	}
}

// bundleFor returns the authorities that the configurations which name a host trust it by.
func (c *webhookClient) bundleFor(host string) (bundle []byte) {
	add := func(address *string, authorities []byte) {
		if address == nil || bytes.Contains(bundle, authorities) {
			return
		}
		if parsed, err := url.Parse(*address); err == nil && parsed.Host == host {
			bundle = append(append(bundle, authorities...), '\n')
		}
	}
	for _, obj := range c.server.List("mutatingwebhookconfigurations.admissionregistration.k8s.io", "") {
		for _, hook := range obj.(*registrationv1.MutatingWebhookConfiguration).Webhooks {
			add(hook.ClientConfig.URL, hook.ClientConfig.CABundle)
		}
	}
	for _, obj := range c.server.List("validatingwebhookconfigurations.admissionregistration.k8s.io", "") {
		for _, hook := range obj.(*registrationv1.ValidatingWebhookConfiguration).Webhooks {
			add(hook.ClientConfig.URL, hook.ClientConfig.CABundle)
		}
	}
	for _, obj := range c.server.List("customresourcedefinitions.apiextensions.k8s.io", "") {
		conversion := obj.(*apiextensionsv1.CustomResourceDefinition).Spec.Conversion
		if conversion != nil && conversion.Webhook != nil && conversion.Webhook.ClientConfig != nil {
			add(conversion.Webhook.ClientConfig.URL, conversion.Webhook.ClientConfig.CABundle)
		}
	}
	return bundle
}
