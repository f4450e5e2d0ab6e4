package host

// #include "host.h"
import "C"

import (
	"regexp"
	"slices"
)

// Property is a key of an output's section, with its variables expanded. A YAML list gives one for each item.
type Property struct{ Key, Value string }

// Properties returns the keys that Fluent Bit has not kept for itself, if it can. Call it in Init.
func (i *Instance) Properties() (all []Property, ok bool) {
	if !i.Abilities.RejectsUnknownKeys {
		return nil, false
	}
	cursor := C.properties_of(i.output)
	for cursor.list != nil && C.properties_next(&cursor) {
		all = append(all, Property{C.GoString(cursor.key), C.GoString(cursor.value)})
	}
	return all, cursor.list != nil
}

// withoutInit matches --dry-run, --help and their short forms.
var withoutInit = regexp.MustCompile(`^(--dr|--h|-[a-zA-Z]*[DhJ])`)

// hostMustCheckKeys reports whether to give the host the list of keys. It then refuses any other before Init, and
// prints the whole list. Init has a better message, but a dry run never calls it, and a reload does so only after it
// has stopped the old configuration.
func hostMustCheckKeys(isReload bool, arguments []string) bool {
	return isReload || slices.ContainsFunc(arguments, withoutInit.MatchString)
}
