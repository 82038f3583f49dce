// Ordinary JavaScript: trees, strings, sorting, regular expressions and JSON.
function tree(depth) {
    return depth ? {left: tree(depth - 1), right: tree(depth - 1)} : {};
}

function nodes(node) {
    return node.left ? 1 + nodes(node.left) + nodes(node.right) : 1;
}

function people(count, round) {
    var list = [];
    for (var i = 0; i < count; i++)
        list.push({id: i, name: "user" + (i * 7919 + round) % 10007, tags: ["a" + i % 7, "b" + i % 11]});
    return list;
}

var total = 0;
for (var round = 0; round < 20; round++) {
    total += nodes(tree(12));
    var text = JSON.stringify(people(2000, round));
    var names = JSON.parse(text).map(function (person) { return person.name.toUpperCase(); });
    total += names.slice(0, 200).sort().join(",").replace(/USER(\d)/g, "$1").split(",").length;
}
total;
