package settings

import (
	"fmt"
	"strings"
)

// rate is a size for each second, or 0 for no limit.
func rate(into *int64) value {
	v := size(into, 1000, 1<<40)
	return value{allowed: v.allowed + ", or 0", parse: func(text string) error {
		if on, isSwitch := ParseBool(text); isSwitch && !on || text == "0" || strings.EqualFold(text, "none") {
			*into = 0
			return nil
		}
		if err := v.parse(text); err != nil {
			return fmt.Errorf("%w, or 0 for no limit", err)
		}
		return nil
	}}
}
