package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"kafka_go/format/schema"
	"kafka_go/internal/registry"
	"kafka_go/internal/textfile"
)

func (r resolver) compileLocalSchema() {
	key := r.firstGiven("schema_file", "schema_str")
	if key == "" {
		return
	}
	if key == "schema_file" && r.given("schema_str") {
		r.reject(key, "set either this or schema_str")
		return
	}
	definition, err := r.localSchema.read(r.Schemas.Language)
	if err == nil {
		definition.Message = r.Schemas.Message
		r.Schemas.Local, err = r.Schemas.Language.Compile(definition)
	}
	if fault, ok := errors.AsType[*schema.ParseError](err); ok && key == "schema_str" {
		err = fmt.Errorf("line %d: %s", fault.Line, fault.Problem)
	}
	if err != nil && strings.Contains(definition.Content, "\r") && !strings.Contains(definition.Content, "\n") {
		err = fmt.Errorf("%w. Its lines end in a bare carriage return; save it with LF or CRLF line ends", err)
	}
	if err != nil {
		r.reject(key, fmt.Sprintf("%.1000v", err))
	}
}

// read returns the schema with all that it imports. An import that is not there is left for the compiler to report,
// which knows its line.
func (d schemaDraft) read(language *schema.Language) (definition schema.Definition, err error) {
	if d.file == "" {
		return schema.Definition{Text: schema.Text{Name: "schema_str", Content: d.text}}, nil
	}
	definition.Name = d.file
	if definition.Content, err = textfile.Read(d.file); err != nil {
		return definition, err
	}
	seen := map[string]bool{}
	for unread := []schema.Text{definition.Text}; len(unread) > 0; unread = unread[1:] {
		paths, err := language.Imports(unread[0])
		if err != nil {
			return definition, err
		}
		for _, path := range paths {
			if seen[path] {
				continue
			}
			if seen[path] = true; len(seen) > registry.MaxReferences {
				return definition, fmt.Errorf("%s imports more than %d files", d.file, registry.MaxReferences)
			}
			content, err := readImport(d.file, path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return definition, err
			}
			imported := schema.Text{Name: path, Content: content}
			definition.References, unread = append(definition.References, imported), append(unread, imported)
		}
	}
	return definition, nil
}

// readImport looks beside the schema's file and then in the directories above, since imports are often written from
// the top of a tree of packages.
func readImport(file, path string) (string, error) {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return "", err
	}
	for filepath.IsLocal(path) {
		content, err := textfile.Read(filepath.Join(dir, path))
		if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return content, err
		}
		dir = filepath.Dir(dir)
	}
	return "", fs.ErrNotExist
}
