# Sourced by the checks that act as a user would. It moves to an empty folder outside the
# checkout, and makes Go fetch reconsim from a local git URL, at the checkout's last commit.
# Dependency versions and build flags stay those of the checkout, so its build cache serves.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
module=github.com/reconsim/reconsim
commit=$(git -C "$root" rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git init --quiet --bare --initial-branch=main origin.git
git -C origin.git fetch --quiet --update-shallow "$root" HEAD:main
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/origin.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
export GOPRIVATE=$module GOBIN=$work/bin PATH=$work/bin:$PATH GOWORK=off
# These runs fail on purpose, and are not the ones to annotate.
unset GITHUB_ACTIONS

step() { printf '\n== %s\n' "$*"; }
