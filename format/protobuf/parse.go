package protobuf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"

	"kafka_go/format/schema"
)

// wellKnown finds only the files that come with protoc.
var wellKnown = protocompile.WithStandardImports(protocompile.CompositeResolver{})

func isWellKnown(path string) bool {
	_, err := wellKnown.FindFileByPath(path)
	return err == nil
}

// Imports names the files that a text imports, other than the well-known ones.
func Imports(text schema.Text) ([]string, error) {
	file, err := parser.Parse(text.Name, strings.NewReader(text.WithoutBOM()), reporter.NewHandler(nil))
	if err != nil {
		return nil, located(text.Name, err)
	}
	var paths []string
	for _, declaration := range file.Decls {
		if statement, ok := declaration.(*ast.ImportNode); ok && !isWellKnown(statement.Name.AsString()) {
			paths = append(paths, statement.Name.AsString())
		}
	}
	return paths, nil
}

func parse(definition schema.Definition) (linker.File, error) {
	texts := map[string]schema.Text{}
	for _, reference := range definition.References {
		texts[reference.Name] = reference
	}
	texts[definition.Name] = definition.Text
	given := &protocompile.SourceResolver{Accessor: func(path string) (io.ReadCloser, error) {
		text, found := texts[path]
		if !found {
			return nil, fmt.Errorf("the import %q is not found", path)
		}
		return io.NopCloser(strings.NewReader(text.WithoutBOM())), nil
	}}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(given), MaxParallelism: 1}
	files, err := compiler.Compile(context.Background(), definition.Name)
	if err != nil {
		return nil, located(definition.Name, err)
	}
	return files[0], nil
}

// located gives one of the compiler's errors its file and line.
func located(name string, err error) error {
	if at, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
		position := at.GetPosition()
		return &schema.ParseError{File: position.Filename, Line: max(position.Line, 1), Problem: at.Unwrap().Error()}
	}
	return &schema.ParseError{File: name, Line: 1, Problem: err.Error()}
}

// chooseMessage finds the message to write. It must be in the file itself, since that is where indexes point.
func chooseMessage(file linker.File, definition schema.Definition) (protoreflect.MessageDescriptor, error) {
	top := declared(file.Messages())
	if len(top) == 0 {
		return nil, fmt.Errorf("%s has no message", definition.Name)
	}
	if definition.Message == "" && (len(top) == 1 || definition.OnlyToDecode) {
		return top[0], nil
	}
	name := protoreflect.FullName(strings.TrimPrefix(definition.Message, "."))
	if found, ok := file.FindDescriptorByName(name).(protoreflect.MessageDescriptor); ok && !found.IsMapEntry() {
		return found, nil
	}
	const mostListed = 10
	var names []string
	for _, m := range top[:min(len(top), mostListed)] {
		names = append(names, string(m.FullName()))
	}
	list := strings.Join(names, ", ")
	if name == "" {
		return nil, fmt.Errorf("%s has several messages, so set protobuf_message to one: %s", definition.Name, list)
	}
	return nil, fmt.Errorf("%s has no message with the full name %s; it has %s", definition.Name, name, list)
}
