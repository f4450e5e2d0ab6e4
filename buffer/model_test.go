package buffer

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// faultyFiles fails one operation in odds, while odds is not 0.
type faultyFiles struct {
	osFiles
	mu     sync.Mutex
	random *rand.Rand
	odds   int
}

func (f *faultyFiles) setOdds(odds int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.odds = odds
}

func (f *faultyFiles) fault() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.odds > 0 && f.random.IntN(f.odds) == 0 {
		return syscall.ENOSPC
	}
	return nil
}

func (f *faultyFiles) open(path string, flag int) (file, error) {
	if err := f.fault(); err != nil {
		return nil, err
	}
	opened, err := osFiles{}.open(path, flag)
	return faultyFile{opened, f}, err
}

func (f *faultyFiles) remove(path string) error {
	if err := f.fault(); err != nil {
		return err
	}
	return os.Remove(path)
}

type faultyFile struct {
	file
	files *faultyFiles
}

func (f faultyFile) writeAt(at int64, parts ...[]byte) error {
	if err := f.files.fault(); err != nil {
		whole := slices.Concat(parts...)
		return errors.Join(err, f.file.writeAt(at, whole[:len(whole)/2]))
	}
	return f.file.writeAt(at, parts...)
}

func (f faultyFile) ReadAt(b []byte, at int64) (int, error) {
	if err := f.files.fault(); err != nil {
		return 0, err
	}
	return f.file.ReadAt(b, at)
}

func (f faultyFile) Sync() error     { return f.files.fault() }
func (f faultyFile) syncData() error { return f.files.fault() }

// model is what a buffer must hold: each topic's unsettled numbers, in order.
type model struct {
	t      *testing.T
	random *rand.Rand
	files  *faultyFiles
	cfg    Config
	buffer *Buffer

	pending map[string][]int
	taken   []takenRecord
	next    int
	lost    int64 // The last reopen cut off this many records.
	// doubtful are the numbers that were settled or refused while I/O failed. They may come back at a reopen.
	doubtful map[int]bool
}

type takenRecord struct {
	Run
	n int
}

var modelTopics = []string{"a", "b", "c"}

func (m *model) put() {
	var sets []message.Set
	added := map[string][]int{}
	for _, topic := range modelTopics[m.random.IntN(len(modelTopics)):] {
		set := numbered(topic, m.next, m.next+1+m.random.IntN(40))
		for range set.Count {
			added[topic] = append(added[topic], m.next)
			m.next++
		}
		sets = append(sets, set)
	}
	leftOut, err := m.buffer.Offer(sets, time.Now(), nil)
	if (err != nil) != (len(leftOut) > 0) {
		m.t.Fatalf("got %d sets left out and error %v, want both or neither", len(leftOut), err)
	}
	for topic, numbers := range added {
		if !slices.ContainsFunc(leftOut, func(set message.Set) bool { return set.Topic == topic }) {
			m.pending[topic] = append(m.pending[topic], numbers...)
			continue
		}
		for _, n := range numbers {
			m.doubtful[n] = m.files.odds > 0
		}
	}
}

// take reads a topic, checks it against the model, and takes some records.
func (m *model) take(topic string, oneIn int) {
	want := slices.DeleteFunc(slices.Clone(m.pending[topic]), func(n int) bool {
		return slices.ContainsFunc(m.taken, func(r takenRecord) bool { return r.n == n })
	})
	var got []int
	err := visit(m.buffer, topic, func(at *Cursor, n int) {
		got = append(got, n)
		if m.random.IntN(oneIn) == 0 {
			m.taken = append(m.taken, takenRecord{at.Take(), n})
		}
	})
	if err != nil && m.files.odds > 0 {
		want = want[:min(len(got), len(want))]
	}
	equal(m.t, fmt.Sprint(got), fmt.Sprint(want))
}

// settle acknowledges or puts back what is taken.
func (m *model) settle(putBackOneIn int) {
	for _, r := range m.taken {
		if m.random.IntN(putBackOneIn) == 0 {
			r.PutBack()
			continue
		}
		r.Deliver()
		m.pending[r.Block.Topic] = slices.DeleteFunc(m.pending[r.Block.Topic], func(n int) bool { return n == r.n })
		m.doubtful[r.n] = false
		if m.files.odds > 0 { // A half-written progress area forgets the whole block's.
			blockStart := r.n - int(r.first)
			for n := blockStart; n < blockStart+r.Block.Count; n++ {
				m.doubtful[n] = true
			}
		}
	}
	m.taken = nil
	m.buffer.reader.SaveProgress()
}

// reopen may first cut a segment at any byte, which loses the blocks from there on and nothing else.
func (m *model) reopen(cut bool) {
	m.files.setOdds(0)
	m.settle(1)
	var path string
	var size int64
	m.lost = 0
	if paths := segmentsIn(m.t, m.cfg.Dir); cut && len(paths) > 0 {
		path = paths[m.random.IntN(len(paths))]
		size = m.random.Int64N(fileSize(path) + 1)
		m.forgetBeyond(filepath.Base(path), size)
	}
	check(m.t, m.buffer.Close())
	if fileSize(path) > size {
		check(m.t, os.Truncate(path, size))
	}
	m.open()
	equal(m.t, total(m.buffer, stats.Dropped), m.lost)
	for _, topic := range modelTopics {
		var found []int
		check(m.t, visit(m.buffer, topic, func(_ *Cursor, n int) { found = append(found, n) }))
		expected := slices.DeleteFunc(slices.Clone(found), func(n int) bool {
			return m.doubtful[n] && !slices.Contains(m.pending[topic], n)
		})
		equal(m.t, fmt.Sprint(expected), fmt.Sprint(m.pending[topic]))
		m.pending[topic] = found
	}
}

// forgetBeyond takes out the records of the blocks that end past size in the named segment.
func (m *model) forgetBeyond(name string, size int64) {
	for _, topic := range modelTopics {
		check(m.t, visit(m.buffer, topic, func(at *Cursor, n int) {
			block := at.Block
			log, _ := block.backlog.store.(*diskLog)
			if s, _, _ := log.find(block.Position); s.name() == name && s.offset(block.next) > size {
				m.pending[topic] = slices.DeleteFunc(m.pending[topic], func(other int) bool { return other == n })
				m.lost++
			}
		}))
	}
}

func (m *model) open() {
	var err error
	m.buffer, err = openWith(m.cfg, m.files)
	check(m.t, err)
}

func (m *model) step() {
	switch choice := m.random.IntN(20); {
	case choice < 7:
		m.put()
	case choice < 12:
		m.take(modelTopics[m.random.IntN(len(modelTopics))], 1+m.random.IntN(3))
	case choice == 12:
		m.buffer.Reader().Close()
		m.taken = nil
	case choice < 16:
		m.settle(1 + m.random.IntN(50))
	case choice < 18:
		m.settle(5)
		m.files.setOdds(6 * m.random.IntN(2))
	case m.cfg.Dir != "":
		m.reopen(choice == 19)
	}
	pending := int64(len(slices.Concat(m.pending["a"], m.pending["b"], m.pending["c"])))
	equal(m.t, m.buffer.State().Records, pending)
	equal(m.t, total(m.buffer, stats.Accepted), total(m.buffer, stats.Delivered)+m.lost+pending)
}

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				t: t, random: rand.New(rand.NewPCG(seed, 0)),
				files: &faultyFiles{random: rand.New(rand.NewPCG(seed, 1))},
				cfg:   Config{Size: 150_000, Sync: true}, pending: map[string][]int{}, doubtful: map[int]bool{},
			}
			if seed%4 != 0 {
				m.cfg.Dir = t.TempDir()
			}
			m.open()
			for range 150 {
				m.step()
			}
			m.files.setOdds(0)
			for _, topic := range modelTopics {
				m.take(topic, 1)
			}
			m.settle(1 << 62)
			equal(t, m.buffer.use, usage{})
			check(t, m.buffer.Close())
		})
	}
}
