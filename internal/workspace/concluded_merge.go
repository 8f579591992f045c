package workspace

import "context"

// ConcludeMerge commits a merge of the base, with the files of tree, in the agent's repository. The index and the files
// stay as they are. It does nothing unless HEAD is the task's commit.
func (c *Clone) ConcludeMerge(ctx context.Context, base, tree string) error {
	const script = `base=$1 tree=$2 parent=$3 name=$4
		test "$(git rev-parse HEAD)" = "$parent" || exit 0
		merge=$base
		git merge-base --is-ancestor HEAD "$base" ||
			merge=$(git commit-tree --no-gpg-sign -p HEAD -p "$base" -m "Merge branch 'origin/$name'" "$tree") || exit 0
		git update-ref HEAD "$merge" && rm -f .git/MERGE_HEAD .git/MERGE_MSG .git/MERGE_MODE`
	_, err := c.sh.script(ctx, script, base, tree, c.parent, c.baseRef)
	return err
}
