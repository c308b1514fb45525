package apiserver

import (
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
)

// checkOptions validates a request's path and the options of a write.
func (c *call) checkOptions() error {
	req := c.req
	if req.Name == "" && (req.Verb == Get || req.Verb == Update || req.Verb == Patch || req.Verb == Delete) {
		return badRequest("name must be provided")
	}
	if problems := content.IsPathSegmentName(req.Name); len(problems) > 0 {
		return badRequest("Name parameter invalid: %q: %s", req.Name, strings.Join(problems, ";"))
	}
	if (req.Verb == Create || req.Verb == Update) && len(req.DryRun) == 0 && req.FieldValidation == "" && req.FieldManager == "" {
		return nil
	}
	switch req.Verb {
	case Create:
		return invalidOptions("CreateOptions", validation.ValidateCreateOptions(c.createOptions()))
	case Update:
		return invalidOptions("UpdateOptions", validation.ValidateUpdateOptions(c.updateOptions()))
	case Patch:
		if err := c.checkPatchType(); err != nil {
			return err
		}
		options := metav1.PatchOptions{DryRun: req.DryRun, Force: req.Force, FieldManager: req.FieldManager, FieldValidation: req.FieldValidation}
		return invalidOptions("PatchOptions", validation.ValidatePatchOptions(&options, req.PatchType))
	case Delete, DeleteCollection:
		options := c.deleteOptions()
		c.dryRun = len(options.DryRun) > 0
		return invalidOptions("DeleteOptions", validation.ValidateDeleteOptions(options))
	}
	return nil
}

func optionsType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: kind}
}

func (c *call) createOptions() *metav1.CreateOptions {
	return &metav1.CreateOptions{TypeMeta: optionsType("CreateOptions"), DryRun: c.req.DryRun, FieldManager: c.req.FieldManager, FieldValidation: c.req.FieldValidation}
}

func (c *call) updateOptions() *metav1.UpdateOptions {
	return &metav1.UpdateOptions{TypeMeta: optionsType("UpdateOptions"), DryRun: c.req.DryRun, FieldManager: c.req.FieldManager, FieldValidation: c.req.FieldValidation}
}

func (c *call) deleteOptions() *metav1.DeleteOptions {
	options := c.req.Delete
	options.TypeMeta = optionsType("DeleteOptions")
	options.IgnoreStoreReadErrorWithClusterBreakingPotential = nil // Its feature gate is off.
	if len(options.DryRun) == 0 {
		options.DryRun = c.req.DryRun
	}
	return &options
}

// manager names who is writing: the field manager asked for, or the product in the user agent.
func (c *call) manager() string {
	if c.req.FieldManager != "" {
		return c.req.FieldManager
	}
	product, _, _ := strings.Cut(c.req.UserAgent, "/")
	product = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, product)
	return strings.ToValidUTF8(product[:min(len(product), validation.FieldManagerMaxLength)], "")
}

// judgeFields reports unknown and duplicate fields as the request asks: as an error, as warnings, or not at all.
func (c *call) judgeFields(problems []error) (refuse bool) {
	switch c.req.FieldValidation {
	case metav1.FieldValidationStrict:
		return len(problems) > 0
	case metav1.FieldValidationIgnore:
		return false
	}
	for _, problem := range problems {
		c.warn(problem.Error())
	}
	return false
}
