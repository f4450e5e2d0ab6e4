package format

// variation is what some work depends on, and so which records can share it.
// Whatever reads a record's time, metadata or group has to set record.varies to byRecord.
type variation uint8

const (
	byChunk variation = iota + 1
	byShape
	byRecord
)

// reusable says for which records the result of some work still holds. The zero value is none.
type reusable struct {
	varies variation
	shape  *shapeNotes
}

func (u *reusable) holdsFor(r *record) bool {
	return u.varies == byChunk || u.varies == byShape && u.shape == r.shape
}

// start is called before the work, and finish after it. What it reads in between decides which records can share it.
func (u *reusable) start(r *record) { r.varies = byChunk }

func (u *reusable) finish(r *record) {
	*u = reusable{r.varies, r.shape}
	if r.json.TooDeep {
		u.varies = byRecord // Each record has to be flagged.
	}
}
