package kinds

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
)

// format lists what is wrong with a string.
type format func(value string) []string

// The library's checks are regular expressions. A scan accepts the usual values first; the library has the last word.
var (
	dnsLabel      = scanned(plainLabel, utilvalidation.IsDNS1123Label)
	dnsSubdomain  = scanned(plainSubdomain, utilvalidation.IsDNS1123Subdomain)
	qualifiedName = scanned(plainQualifiedName, content.IsLabelKey)
	labelValue    = scanned(plainLabelValue, content.IsLabelValue)
	configKey     = scanned(func(s string) bool { return s != "" && plainLabelValue(s) }, utilvalidation.IsConfigMapKey)
	portName      = scanned(plainPortName, utilvalidation.IsValidPortName)
	pathSegment   = format(content.IsPathSegmentName)
)

func scanned(accepts func(string) bool, library format) format {
	return func(value string) []string {
		if accepts(value) {
			return nil
		}
		return library(value)
	}
}

func isLower(c byte) bool        { return c >= 'a' && c <= 'z' }
func isLowerOrDigit(c byte) bool { return isLower(c) || c >= '0' && c <= '9' }

// word reports whether s has 1 to 63 characters that are all letters, or joiners away from the ends.
func word(s string, letter func(byte) bool, joiners string) bool {
	for i := range len(s) {
		if !letter(s[i]) && (i == 0 || i == len(s)-1 || strings.IndexByte(joiners, s[i]) < 0) {
			return false
		}
	}
	return s != "" && len(s) <= 63
}

func plainLabel(s string) bool    { return word(s, isLowerOrDigit, "-") }
func plainPortName(s string) bool { return len(s) <= 15 && word(s, isLower, "") }

func plainSubdomain(s string) bool {
	for label := range strings.SplitSeq(s, ".") {
		if !plainLabel(label) {
			return false
		}
	}
	return len(s) <= 253
}

func plainLabelValue(s string) bool {
	return s == "" || word(s, func(c byte) bool { return isLowerOrDigit(c) || c >= 'A' && c <= 'Z' }, "-_.")
}

func plainQualifiedName(s string) bool {
	if prefix, name, ok := strings.Cut(s, "/"); ok {
		return plainSubdomain(prefix) && name != "" && plainLabelValue(name)
	}
	return s != "" && plainLabelValue(s)
}

func plainLabels(labels map[string]string) bool {
	for key, value := range labels {
		if !plainQualifiedName(key) || !plainLabelValue(value) {
			return false
		}
	}
	return true
}

// SubdomainName is the rule for most kinds' names.
func SubdomainName(name string, prefix bool) []string {
	if plainSubdomain(name) || prefix && plainSubdomain(strings.TrimSuffix(name, "-")) {
		return nil
	}
	return validation.NameIsDNSSubdomain(name, prefix)
}

// segmentName allows any name that fits in a URL's path.
func segmentName(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

func noBacksteps(p string) []string {
	if strings.Contains(p, "..") && slices.Contains(strings.Split(p, "/"), "..") {
		return []string{"must not contain '..'"}
	}
	return nil
}

func descendingPath(p string) []string {
	if path.IsAbs(p) {
		return append([]string{"must be a relative path"}, noBacksteps(p)...)
	}
	return noBacksteps(p)
}

// projectedPath is the name of a file that the kubelet writes into a volume, where ".." names are its own.
func projectedPath(p string) []string {
	if strings.HasPrefix(p, "..") && !strings.HasPrefix(p, "../") {
		return append(descendingPath(p), "must not start with '..'")
	}
	return descendingPath(p)
}

func (s spot) port(number int32) { between(s, number, 1, 65535) }

func (s spot) portOrName(port intstr.IntOrString) {
	if port.Type == intstr.Int {
		s.port(port.IntVal)
	} else {
		s.is(portName, port.StrVal)
	}
}

func (s spot) ip(value string) bool {
	errs := utilvalidation.IsValidIPForLegacyField(s.path, value, false, nil)
	s.add(errs...)
	return len(errs) == 0
}

func (s spot) cidr(value string) bool {
	errs := utilvalidation.IsValidCIDRForLegacyField(s.path, value, false, nil)
	s.add(errs...)
	return len(errs) == 0
}

// amount checks a count or a percentage, and returns its number, which is 0 if it has none.
func (s spot) amount(value intstr.IntOrString) int {
	if value.Type == intstr.Int {
		nonNegative(s, value.IntVal)
		return int(value.IntVal)
	}
	s.is(utilvalidation.IsValidPercent, value.StrVal)
	n, _ := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	return n
}

// share is an amount of at most 100%.
func (s spot) share(value intstr.IntOrString) int {
	n := s.amount(value)
	if strings.HasSuffix(value.StrVal, "%") && n > 100 {
		s.invalid(value, "must not be greater than 100%")
	}
	return n
}
