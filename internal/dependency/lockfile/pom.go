package lockfile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// pomText is an element's text, with its line.
type pomText struct {
	name, text string
	line       int
}

// UnmarshalXML notes where the element starts.
func (t *pomText) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	t.name = start.Name.Local
	t.line, _ = decoder.InputPos()
	err := decoder.DecodeElement(&t.text, &start)
	t.text = strings.TrimSpace(t.text)
	return err
}

type pomArtifact struct {
	Group    pomText `xml:"groupId"`
	Artifact pomText `xml:"artifactId"`
	Version  pomText `xml:"version"`
}

// pomSection is the project itself, or one of its profiles.
type pomSection struct {
	Properties struct {
		All []pomText `xml:",any"`
	} `xml:"properties"`
	Managed      []pomArtifact `xml:"dependencyManagement>dependencies>dependency"`
	Dependencies []pomArtifact `xml:"dependencies>dependency"`
}

// readPOM lists the dependencies that a POM declares. It fetches no parent, so a version that only a parent gives is
// unknown.
func readPOM(text string) (entries []Entry, _ error) {
	var project struct {
		pomSection
		Profiles []pomSection `xml:"profiles>profile"`
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	// The text is UTF-8 by now, whatever it declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(&project); err != nil {
		return nil, errors.New("it is not valid XML")
	}
	sections := append([]pomSection{project.pomSection}, project.Profiles...)
	properties := pomProperties{}
	for _, section := range slices.Backward(sections) {
		for _, property := range section.Properties.All {
			properties[property.name] = property
		}
	}
	hasVersion := map[string]bool{}
	for _, section := range sections {
		for _, dependency := range slices.Concat(section.Managed, section.Dependencies) {
			name := properties.expand(dependency.Group).text + ":" + properties.expand(dependency.Artifact).text
			version := properties.expand(dependency.Version)
			isOwnModule := strings.Contains(name+version.text, "${project.")
			if isOwnModule || version.text == "" && hasVersion[name] {
				continue
			}
			hasVersion[name] = true
			if strings.Contains(name, "${") { // Only the parent knows the name's other part.
				name = strings.NewReplacer("${", "", "}", "").Replace(name)
				version.text = ""
			}
			entries = append(entries, entryAt(cmp.Or(version.line, dependency.Artifact.line), name, version.text))
		}
	}
	return entries, nil
}

type pomProperties map[string]pomText

var propertyReference = lazyregexp.New(`\$\{([^}]+)\}`)

// Properties can refer to each other, even in a circle.
const (
	maxExpansions   = 8
	maxExpandedText = 250
)

// expand fills in a value's properties. The value takes the line of the property, which is where to change it.
func (p pomProperties) expand(value pomText) pomText {
	for range maxExpansions {
		reference := propertyReference.FindStringSubmatch(value.text)
		if reference == nil {
			break
		}
		property, known := p[reference[1]]
		if !known || len(property.text) > maxExpandedText {
			break
		}
		value.text = strings.Replace(value.text, reference[0], property.text, 1)
		value.line = property.line
	}
	return value
}
