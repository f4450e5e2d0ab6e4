package recovery

import (
	"context"
	"fmt"

	"kafka_go/buffer"
)

// FromFile replays the dead letters in a buffer directory, which may be in use. Only the directory's owner can have
// written them, so their topics are believed.
func (r *Replay) FromFile(ctx context.Context, dir string) error {
	file, err := buffer.OpenDeadLetters(dir, !r.DryRun)
	if file == nil {
		return err
	}
	defer file.Close()
	replay := fileReplay{Replay: r, file: file}
	err = file.Each(func(letter *buffer.DeadLetter) error { return replay.add(ctx, letter) })
	if err == nil {
		err = replay.flush(ctx)
	}
	if r.DryRun {
		return err
	}
	if err := file.Compact(); err != nil {
		r.Log.Warnf("the letters that were sent are marked in %s, but still take their space: %v",
			buffer.DeadLetterFile, err)
	}
	return err
}

type fileReplay struct {
	*Replay
	file   *buffer.DeadLetterReader
	window window[int64] // Each record's line starts at this offset.
}

func (f *fileReplay) add(ctx context.Context, letter *buffer.DeadLetter) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if letter.Unreadable != nil {
		f.Report.add("", outcome{unreadable, fmt.Sprintf("line %d: %v", letter.Line, letter.Unreadable)}, 1)
		return nil
	}
	m := letter.Message()
	record, err := f.prepare(ctx, letter.Topic, &m)
	if err != nil {
		return err
	}
	record.count = countOf(m)
	if f.window.add(record, letter.Start, m.Size()); !f.window.full() {
		return nil
	}
	defer f.Progress(letter.End, f.file.Size())
	return f.flush(ctx)
}

func (f *fileReplay) flush(ctx context.Context) error {
	records, starts := f.window.take()
	if err := f.sender.send(ctx, records); err != nil {
		return err
	}
	var delivered []int64
	for i, record := range records {
		f.Report.add(record.topic, record.outcome, record.count)
		if record.outcome.isSent() {
			delivered = append(delivered, starts[i])
		}
	}
	if f.DryRun || delivered == nil {
		return nil
	}
	if err := f.file.MarkSent(delivered); err != nil {
		return errNotRemembered(records, err)
	}
	return nil
}
