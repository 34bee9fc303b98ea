-- Stores messages, indexes their text, and follows their threads. The table `scale` says how many.
CREATE TABLE message(id INTEGER PRIMARY KEY, reply_to INTEGER, sender TEXT, headers TEXT, body TEXT);
CREATE INDEX by_parent ON message(reply_to);
CREATE VIRTUAL TABLE search USING fts5(body, content = '');
CREATE TRIGGER index_body AFTER INSERT ON message BEGIN
  INSERT INTO search(rowid, body) VALUES (new.id, new.body);
END;

WITH RECURSIVE counter(n) AS (
  SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < (SELECT messages FROM scale))
INSERT INTO message
SELECT n, iif(n % 9 = 1, NULL, n - 1 - n * 7919 % min(n - 1, 20)), 'user' || (n * 31 % 500),
       json_object('priority', n % 5, 'labels', json_array('list' || (n % 13), 'tag' || (n % 7))),
       printf('about topic%d and topic%d, see note%d', n * 17 % 900, n * 101 % 900, n % 5000)
FROM counter;

WITH RECURSIVE thread(root, id, depth) AS (
  SELECT id, id, 0 FROM message WHERE reply_to IS NULL
  UNION ALL
  SELECT root, message.id, depth + 1 FROM thread JOIN message ON reply_to = thread.id)
SELECT count(DISTINCT root), max(depth) FROM thread;

SELECT label.value, count(DISTINCT upper(sender)), sum(json_extract(headers, '$.priority'))
FROM message, json_each(headers, '$.labels') AS label GROUP BY 1 ORDER BY 1 LIMIT 3;

SELECT sum((SELECT count(*) FROM search WHERE search MATCH 'note' || (message.id % 5000)))
FROM message WHERE id % 8 = 0;
