package lockfile

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlPackage has the strings of a [[package]] table, by dotted keys such as "source.type".
type tomlPackage map[string]string

func isFromCargoRegistry(p tomlPackage) bool {
	return strings.HasPrefix(p["source"], "registry+") || strings.HasPrefix(p["source"], "sparse+")
}

func isFromUVIndex(p tomlPackage) bool { return p["source.registry"] != "" }

// Poetry gives no source for PyPI, and calls any other index "legacy".
func isFromPoetryIndex(p tomlPackage) bool {
	return p["source.type"] == "" || p["source.type"] == "legacy"
}

// tomlReader returns a reader for a file of [[package]] tables. It uses the parser directly, to learn the lines.
func tomlReader(isFromRegistry func(tomlPackage) bool) reader {
	return func(text string) (entries []Entry, _ error) {
		var parser unstable.Parser
		parser.Reset([]byte(text))
		lines := lineCounter{text: text}
		current := tomlPackage{}
		table := ""
		line := 0
		finish := func() {
			if line > 0 && isFromRegistry(current) {
				entries = append(entries, entryAt(line, current["name"], current["version"]))
			}
			clear(current)
			line = 0
		}
		for parser.NextExpression() {
			node := parser.Expression()
			key := dottedKey(node)
			if node.Kind != unstable.KeyValue {
				table = key + "."
				if key == "package" {
					finish()
				}
				continue
			}
			field, inPackage := strings.CutPrefix(table+key, "package.")
			if !inPackage {
				continue
			}
			current.add(field, node.Value())
			if field == "version" && node.Value().Kind == unstable.String {
				line = lines.lineAt(int(node.Value().Raw.Offset))
			}
		}
		if parser.Error() != nil {
			return nil, errors.New("it is not valid TOML")
		}
		finish()
		return entries, nil
	}
}

func (p tomlPackage) add(key string, value *unstable.Node) {
	switch {
	case value.Kind == unstable.String:
		p[key] = string(value.Data)
	case value.Kind == unstable.InlineTable && key == "source":
		for members := value.Children(); members.Next(); {
			p.add(key+"."+dottedKey(members.Node()), members.Node().Value())
		}
	}
}

func dottedKey(node *unstable.Node) string {
	var parts []string
	for keys := node.Key(); keys.Next(); {
		parts = append(parts, string(keys.Node().Data))
	}
	return strings.Join(parts, ".")
}
