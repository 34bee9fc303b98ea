# Writes batches of a web server's log, parses them again, and sums them up by path and status.
def line: "10.0.\(. % 7).\(. * 13 % 250) GET /api/v\(. % 3)/item\(. * 7 % 40)?page=\(. % 9)&n=\(.) \([200, 200, 404, 500][. % 4])";

def parse:
  split(" ") as [$client, $method, $url, $status]
  | ($url | split("?")) as [$path, $query]
  | {$client, $method, $path, $status,
     query: ($query | split("&") | map(split("=") | {key: .[0], value: (.[1] | tonumber)}) | from_entries)};

reduce range($batches) as $batch ({};
  reduce (range(1500) + $batch * 1500 | line | parse | tojson | fromjson) as $request (.;
    .[$request.path][$request.status] += $request.query.page))
| [.. | numbers] | add
