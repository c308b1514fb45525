package scaffold

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reconsim/reconsim/internal/cli/project"
)

const (
	roleFile = "config/rbac/role.yaml"
	// generatedRoleFile stands in for roleFile until that has been generated.
	generatedRoleFile = "test/simulation/role.yaml"
	generatedRole     = "generated-role"
	// scaffoldedRule is in the role that kubebuilder starts with. controller-gen writes no such lists.
	scaffoldedRule = `resources: ["pods"]`
)

// listedOutput matches a kustomization's line for a file that controller-gen writes.
var listedOutput = regexp.MustCompile(`(?m)^\s*- (bases/\S+|manifests\.yaml)`)

// generateMissing makes the manifests that "kubebuilder create" leaves to "make manifests".
// That target is not run, since it also rewrites files that exist.
func (s *setup) generateMissing(ctx context.Context) error {
	var missing []string
	for _, dir := range []string{"config/crd", "config/webhook"} {
		kustomization, _ := os.ReadFile(s.shown(path.Join(dir, "kustomization.yaml")))
		for _, match := range listedOutput.FindAllStringSubmatch(string(kustomization), -1) {
			missing = append(missing, path.Join(dir, match[1]))
		}
	}
	// A project with no CRD of its own has only its role to generate.
	scaffolded := project.FileHas(s.shown(roleFile), scaffoldedRule)
	if missing = slices.DeleteFunc(missing, s.exists); len(missing) == 0 && !scaffolded || !s.exists("PROJECT") {
		return nil
	}
	generated, err := os.MkdirTemp("", "simrun-init-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(generated)
	if !s.exists("bin/controller-gen") {
		_, err = s.run(ctx, "make", "controller-gen")
	}
	if err == nil {
		_, err = s.run(ctx, "bin/controller-gen", "crd", "webhook", "rbac:roleName="+generatedRole, "paths=./...", fmt.Sprintf("output:dir=%q", generated))
	}
	if err != nil {
		return fmt.Errorf("the manifests are not generated yet; run \"make manifests\" first. Generating them here failed: %w", err)
	}
	for _, name := range missing {
		// A project whose only webhooks convert has no webhook manifest.
		if data, err := os.ReadFile(filepath.Join(generated, path.Base(name))); err == nil {
			if err := s.create(name, data); err != nil {
				return err
			}
		}
	}
	role, err := os.ReadFile(filepath.Join(generated, path.Base(roleFile)))
	if err != nil || project.FileHas(s.shown(roleFile), string(role[max(bytes.Index(role, []byte("rules:")), 0):])) {
		return nil // The markers ask for nothing new.
	}
	return s.create(generatedRoleFile, role)
}
