package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"kafka_go/format/schema"
	"kafka_go/internal/textfile"
)

// CacheFile is the name of the cache in buffer_dir. The buffer reads and counts only its own files.
const CacheFile = "schemas.json"

// maxCachedBytes keeps the file within textfile.MaxSize.
const maxCachedBytes = textfile.MaxSize / 2

// cache remembers the registry's last answer for each subject. It is safe for concurrent use.
type cache struct {
	path     string // It is empty if there is no buffer_dir.
	question string // This is a digest of the settings that the answers depend on.
	limit    int

	saving sync.Mutex // It is held while the file is written, so that mu need not be.

	mu       sync.Mutex
	subjects map[string]cachedAnswer
	unsaved  bool
}

type cachedAnswer struct {
	ID        int       `json:"id"`
	Version   int       `json:"version,omitempty"`
	Digest    string    `json:"schema"`
	Confirmed time.Time `json:"confirmed"`

	definition schema.Definition
}

// cacheContent is the file. Subjects often share a schema, so each text is in it once.
type cacheContent struct {
	Question string                       `json:"settings"`
	Subjects map[string]cachedAnswer      `json:"subjects"`
	Schemas  map[string]schema.Definition `json:"schemas"`
}

func newCache(cfg *Config) *cache {
	var local string
	if cfg.Local != nil {
		local = digestOf(&cfg.Local.Definition)
	}
	c := &cache{subjects: map[string]cachedAnswer{}, limit: cfg.MaxTopics + len(cfg.FixedTopics)}
	c.question = digest(fmt.Sprintf("%q %s %d %d %q %s", slices.Sorted(slices.Values(cfg.Access.URLs)),
		cfg.Language.RegistryType, cfg.ID, cfg.Version, cfg.Message, local))
	if cfg.CacheDir != "" {
		c.path = filepath.Join(cfg.CacheDir, CacheFile)
	}
	return c
}

// load reads the file, unless it was written for other settings.
func (c *cache) load() error {
	if c.path == "" {
		return nil
	}
	text, err := textfile.Read(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var content cacheContent
	if err == nil {
		err = json.Unmarshal([]byte(text), &content)
	}
	if err != nil || content.Question != c.question {
		return err
	}
	intact := map[string]bool{}
	for key, definition := range content.Schemas {
		intact[key] = digestOf(&definition) == key
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for subject, cached := range content.Subjects {
		if !intact[cached.Digest] || expectID(cached.ID, nil) != nil {
			err = errors.New("part of it is damaged")
			continue
		}
		cached.definition = content.Schemas[cached.Digest]
		c.subjects[subject] = cached
	}
	return err
}

// inherit takes the answers of the cache from before a reload.
func (c *cache) inherit(old *cache) {
	if old.question != c.question {
		return
	}
	old.mu.Lock()
	defer old.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for subject, cached := range old.subjects {
		if _, known := c.subjects[subject]; !known {
			c.subjects[subject], c.unsaved = cached, true
		}
	}
}

func (c *cache) get(subject string) (cachedAnswer, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, known := c.subjects[subject]
	return cached, known
}

func (c *cache) put(subject string, a answer) {
	cached := cachedAnswer{a.id, a.version, digestOf(&a.schema.Definition), time.Now(), a.schema.Definition}
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.subjects[subject]
	c.subjects[subject] = cached
	c.unsaved = c.unsaved || before.ID != cached.ID || before.Digest != cached.Digest
	if len(c.subjects) > c.limit {
		delete(c.subjects, slices.MaxFunc(slices.Collect(maps.Keys(c.subjects)), c.newestFirst))
	}
}

func (c *cache) newestFirst(a, b string) int {
	return c.subjects[b].Confirmed.Compare(c.subjects[a].Confirmed)
}

func (c *cache) forget(subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.subjects[subject]; known {
		delete(c.subjects, subject)
		c.unsaved = true
	}
}

// save writes the file if it is out of date or gone. Callers that wait for their turn mostly find the work done.
func (c *cache) save() error {
	if c.path == "" {
		return nil
	}
	c.saving.Lock()
	defer c.saving.Unlock()
	_, statErr := os.Stat(c.path)
	content := c.takeUnsaved(statErr != nil)
	if content == nil {
		return nil
	}
	text, err := json.Marshal(content)
	if err == nil {
		err = replaceFile(c.path, text)
	}
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unsaved = true
	}
	return err
}

// takeUnsaved returns what the file should hold, or nil if it does.
func (c *cache) takeUnsaved(fileIsGone bool) *cacheContent {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.unsaved && (!fileIsGone || len(c.subjects) == 0) {
		return nil
	}
	c.unsaved = false
	content := &cacheContent{c.question, map[string]cachedAnswer{}, map[string]schema.Definition{}}
	room := maxCachedBytes
	for _, subject := range slices.SortedFunc(maps.Keys(c.subjects), c.newestFirst) {
		cached := c.subjects[subject]
		const entryBytes = 128
		size := len(subject) + entryBytes
		if _, shared := content.Schemas[cached.Digest]; !shared {
			size += sizeOf(&cached.definition)
		}
		if size <= room {
			room -= size
			content.Subjects[subject], content.Schemas[cached.Digest] = cached, cached.definition
		}
	}
	return content
}

func sizeOf(definition *schema.Definition) int {
	size := len(definition.Content)
	for _, reference := range definition.References {
		size += len(reference.Content)
	}
	return size
}

// replaceFile leaves the old content or the new, whenever the process or the power is cut.
func replaceFile(path string, content []byte) error {
	draft := path + ".new"
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}
