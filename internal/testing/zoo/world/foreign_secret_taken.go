// https://github.com/seaweedfs/seaweedfs-operator/issues/377
// The Secret is found by its name alone, so one that someone else made is overwritten.

package world

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

func setUpForeignSecretTaken(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, c *Credential) error {
		secret := &corev1.Secret{ObjectMeta: beside(c, cmp.Or(c.Spec.SecretName, c.Name))}
		if err := b.pruneSecrets(ctx, c, secret.Name); err != nil {
			return err
		}
		fill := func() {
			secret.Data = map[string][]byte{"user": []byte(c.Spec.User), "key": []byte(digest(c.Spec.User))}
		}
		if !b.Buggy {
			return b.ensure(ctx, c, secret, fill)
		}
		_, err := controllerutil.CreateOrUpdate(ctx, b.Client, secret, func() error {
			fill()
			if secret.ResourceVersion != "" {
				return nil
			}
			return controllerutil.SetControllerReference(c, secret, b.Scheme())
		})
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Credential{}).Owns(&corev1.Secret{}).Complete(serve(b, sync, nil))
}
