// A mix of what scripts do: arithmetic, calls, arrays, objects, strings and JSON.
var state;

function random(limit) {
    state = (state * 48271) % 2147483647;
    return state % limit;
}

function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function countPrimes(limit) {
    var composite = [], count = 0, i, j;
    for (i = 0; i < limit; i++) composite.push(false);
    for (i = 2; i < limit; i++) {
        if (composite[i]) continue;
        count++;
        for (j = i * i; j < limit; j += i) composite[j] = true;
    }
    return count;
}

function rankWords(count) {
    var seen = {};
    for (var i = 0; i < count; i++) {
        var word = "w" + random(500).toString(36);
        seen[word] = (seen[word] || 0) + 1;
    }
    var ranking = Object.keys(seen).map(function (key) { return {word: key, count: seen[key]}; });
    ranking.sort(function (a, b) { return b.count - a.count || (a.word < b.word ? -1 : 1); });
    return JSON.parse(JSON.stringify(ranking))[0].count;
}

function main(seed, rounds) {
    var sum = 0;
    state = Number(seed);
    for (var round = 0; round < Number(rounds); round++)
        sum += fibonacci(24) + countPrimes(60000 + random(1000)) + rankWords(20000);
    return sum;
}
