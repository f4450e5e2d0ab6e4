package format

// variation is what some work depends on, and so which records can share it.
type variation uint8

const (
	byChunk variation = iota + 1
	byShape
	byRecord
)

// reusable says for which records the result of some work still holds. The zero value is none.
type reusable struct {
	varies variation
	shape  *shape
}

func (u *reusable) holdsFor(r *record) bool {
	return u.varies == byChunk || u.varies == byShape && u.shape == r.shape
}

// watch does work, and finds out from what it reads which records can share it.
func (e *encoder) watch(work func(*encoder)) reusable {
	fallbacks := e.result.Fallbacks
	e.varies = byChunk
	if work(e); fallbacks != e.result.Fallbacks || e.json.tooDeep {
		return reusable{} // these are noted for each record
	}
	return reusable{e.varies, e.record.shape}
}
